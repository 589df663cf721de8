/* What only Linux can do, and is asked for elsewhere than in a run's options. */
#include "control/processes.h"
#include "import.h"
#include "recording/import_format.h"
#include "stream/codec.h"
#include "symbols/saved_names.h"

void saved_names_find(struct bytes saved, uint32_t function_count,
                      const struct strings *symbol_dirs, struct buffer *out)
{
    (void)saved, (void)function_count, (void)symbol_dirs;
    codec_encode(out, RECORD(NOTICE, notice, "symbol-dir",
                             "--symbol-dir cannot name a saved result anew on Windows",
                             "Give it when recording.", true));
}

static bool is_perf_data(struct bytes start)
{
    return start.size >= IMPORT_START_SIZE &&
           memcmp(start.data, "PERFILE2", IMPORT_START_SIZE) == 0;
}

static bool refuse_perf_data(struct import *import, FILE *file, struct bytes start,
                             const char *name, struct error *error)
{
    (void)import, (void)file, (void)start;
    error_fill(error, ERROR_GENERAL, "%s is a perf.data file, which cannot be read on Windows",
               name);
    return error_remedy(error, "Open it with hotview on Linux, where its programs are.");
}

const struct import_format perf_data_format = {sizeof(struct import), is_perf_data,
                                               refuse_perf_data};

/* Names must be typed in full. */
void processes_complete_function(const struct options *options, const char *text,
                                 struct strings *names)
{
    (void)options, (void)text, (void)names;
}
