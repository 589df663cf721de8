/* replay FILE [hurried]: turns a perf.data file into records, as a collector does, and drops them.
 * Prints the number of samples after the first 10,000, and the seconds that they took: of this
 * thread's CPU time, and by the clock. */
#include "base/os.h"
#include "base/units.h"
#include "import.h"
#include "stream/stream.h"

#include <inttypes.h>

#define SETTLING_SAMPLES 10000

int main(int argc, char **argv)
{
    FILE *file = argc >= 2 ? fopen(argv[1], "rb") : NULL;
    uint8_t start[IMPORT_START_SIZE];
    struct error error;
    struct import *import =
        file && fread(start, sizeof start, 1, file)
            ? import_open(file, (struct bytes){start, sizeof start}, "",
                          &(struct import_settings){.is_hurried = argc == 3}, &error)
            : NULL;
    if (!import)
        return 2;
    struct stream_reader reader = {0};
    uint64_t samples = 0, cpu_ns = 0, clock_ns = 0;
    for (bool is_reading = true, has_settled = false; is_reading;) {
        /* Reading the symbols takes the second CPU for a while, and says nothing of a long run. */
        if (samples > SETTLING_SAMPLES && !has_settled) {
            os_sleep_ns(NS_PER_S);
            samples = cpu_ns = clock_ns = 0;
            has_settled = true;
        }
        uint64_t start_cpu_ns = os_thread_cpu_ns(), start_ns = os_monotonic_ns();
        is_reading = import_receive(import, &reader.input, 0, &error);
        cpu_ns += os_thread_cpu_ns() - start_cpu_ns;
        clock_ns += os_monotonic_ns() - start_ns;
        for (struct record record; stream_read(&reader, &record, &error) == STREAM_RECORD;) {
            samples += record.type == RECORD_SAMPLE;
            is_reading &= record.type != RECORD_STATE || record.state.phase != PHASE_FINISHING;
        }
    }
    printf("%" PRIu64 " %f %f\n", samples, (double)cpu_ns / 1e9, (double)clock_ns / 1e9);
    import_close(import);
    stream_reader_free(&reader);
    return fclose(file);
}
