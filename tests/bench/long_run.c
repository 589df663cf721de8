/* Makes up a run of 2,000 threads and 200,000 stacks, at 1,000,000 samples in six minutes.
 *
 *     long_run save MINUTES   writes it to standard output
 *     long_run live MINUTES   feeds it to a store, and builds the hotspots twice a second of the
 * run. For each minute, prints a refresh's milliseconds of CPU, the resident bytes and the samples.
 */
#include "base/os.h"
#include "base/units.h"
#include "files/procfs.h"
#include "profile/queries/hotspots.h"
#include "stream/stream.h"

#include <inttypes.h>
#include <unistd.h>

#define THREAD_COUNT 2000
#define FUNCTION_COUNT 5000
#define FRAME_COUNT (4 * FUNCTION_COUNT)
#define STACK_COUNT 200000
/* With a random tree below it, stacks have about 30 frames. */
#define TRUNK_DEPTH 20
#define REFRESHES_A_MINUTE 120
#define SAMPLES_A_REFRESH 1389
#define PERIOD_NS (60 * NS_PER_S / REFRESHES_A_MINUTE / SAMPLES_A_REFRESH)

static struct buffer records;
static uint64_t sample_count;

#define PUT(...) codec_encode(&records, RECORD(__VA_ARGS__))

static uint32_t pick(uint32_t count)
{
    return 1 + (uint32_t)lrand48() % count;
}

static void put_code(void)
{
    PUT(MODULE, module, 1, .name = "server", .path = "/srv/server");
    PUT(SOURCE_FILE, source_file, 1, "server.c");
    for (uint32_t id = 1; id <= FUNCTION_COUNT; id++) {
        char name[32];
        snprintf(name, sizeof name, "function_%" PRIu32, id);
        PUT(FUNCTION, function, id, 1, name, 1, id);
    }
    struct buffer chain = {0};
    for (uint32_t id = 1; id <= FRAME_COUNT; id++) {
        chain.size = 0;
        codec_put_varint(&chain, 1 + id % FUNCTION_COUNT);
        codec_put_varint(&chain, 1);
        codec_put_varint(&chain, id);
        PUT(FRAME, frame, id, 1, 16 * (uint64_t)id);
        PUT(LOCATION, location, id, buffer_bytes(&chain));
    }
    buffer_free(&chain);
    for (uint32_t id = 1; id <= STACK_COUNT; id++)
        PUT(STACK, stack, id, id <= TRUNK_DEPTH ? id - 1 : TRUNK_DEPTH - 1 + pick(id - TRUNK_DEPTH),
            pick(FRAME_COUNT));
}

static void put_start(void)
{
    PUT(RUN, run, .cpu_count = 4, .mode = MODE_TIMER, .rate_hz = 1000, .has_stacks = true,
        .target = "server");
    PUT(EVENT, event, 0, "cpu-clock", EVENT_NANOSECONDS);
    PUT(STATE, state, 0, PHASE_COLLECTING);
    PUT(PROCESS, process, 1, .pid = 100, .name = "server", .is_root = true);
    for (uint32_t id = 1; id <= THREAD_COUNT; id++)
        PUT(THREAD, thread, id, 0, 1, 99 + id, "worker");
    put_code();
}

static void put_samples(void)
{
    for (int i = 0; i < SAMPLES_A_REFRESH; i++)
        PUT(SAMPLE, sample, ++sample_count * PERIOD_NS - pick(PERIOD_NS), pick(THREAD_COUNT),
            pick(4) - 1, pick(STACK_COUNT), 0, NS_PER_MS);
    PUT(USAGE, usage, sample_count * PERIOD_NS, sample_count * NS_PER_MS, sample_count * NS_PER_MS);
}

static void write_records(struct buffer *out)
{
    stream_put_blocks(out, STREAM_VERSION, buffer_bytes(&records));
    fwrite(out->data, 1, out->size, stdout);
    out->size = records.size = 0;
}

static void save(int minutes)
{
    struct buffer out = {0};
    stream_put_header(&out, STREAM_VERSION);
    for (int i = 0; i < minutes * REFRESHES_A_MINUTE; i++) {
        put_samples();
        write_records(&out);
    }
    PUT(STATE, state, sample_count * PERIOD_NS, PHASE_FINISHING);
    PUT(END, end, sample_count * PERIOD_NS, END_STOPPED);
    write_records(&out);
    buffer_free(&out);
}

static void refresh(struct profile *profile, struct selection *selection)
{
    struct error error;
    struct bytes unread = buffer_bytes(&records);
    for (struct record record; codec_decode(&unread, &record) == CODEC_RECORD;)
        if (!profile_apply(profile, &record, &error))
            abort();
    records.size = 0;
    selection_update(selection, &(struct filter){0});
    static struct hotspots hotspots;
    hotspots_build(&hotspots, selection, GROUP_FUNCTION);
}

static uint64_t resident_bytes(void)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/self/status");
    uint64_t kilobytes = strtoull(procfs_field(buffer_string(&text), "VmRSS"), NULL, 10);
    buffer_free(&text);
    return kilobytes * 1024;
}

static void watch(int minutes)
{
    struct profile *profile = profile_create();
    struct selection *selection = selection_create(profile);
    refresh(profile, selection);
    while (minutes--) {
        uint64_t used_ns = 0;
        for (int i = 0; i < REFRESHES_A_MINUTE; i++) {
            put_samples();
            uint64_t start_ns = os_thread_cpu_ns();
            refresh(profile, selection);
            used_ns += os_thread_cpu_ns() - start_ns;
        }
        printf("%f %" PRIu64 " %" PRIu64 "\n", (double)used_ns / REFRESHES_A_MINUTE / NS_PER_MS,
               resident_bytes(), sample_count);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    put_start();
    (strcmp(argv[1], "save") == 0 ? save : watch)(atoi(argv[2]));
    return 0;
}
