/* What only Linux can do, and is asked for elsewhere than in a run's options. */
#include "control/processes.h"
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

/* Names must be typed in full. */
void processes_complete_function(const struct options *options, const char *text,
                                 struct strings *names)
{
    (void)options, (void)text, (void)names;
}
