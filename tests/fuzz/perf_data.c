/* A perf.data file, through the import, the symbolizer and a report. */
#include "support/fuzz.h"

void fuzz_one(struct bytes input)
{
    fuzz_write_file("perf.data", input);
    fuzz_run(&subcommand_report, input.size % 16 ? "perf.data" : "perf.data --view top-down");
}
