/* What the fuzz targets share. Each is one file in tests/fuzz, which defines fuzz_one(). Files are
 * made in the current folder, which belongs to the fuzzer. Main thread. */
#pragma once

#include "cli/cli.h"

#include <stdlib.h>

/* Breaking a promise counts as a crash. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

void fuzz_one(struct bytes input);

/* Fills `value` from the start of the input, with zeros for what that lacks, and advances. */
void fuzz_take(struct bytes *input, void *value, size_t size);
/* Reads every byte, so that AddressSanitizer sees a view that reaches too far. */
void fuzz_touch(const void *data, size_t size);
void fuzz_write_file(const char *path, struct bytes contents);
/* These two frame the records, checksums included. */
void fuzz_put_stream(struct buffer *out, struct bytes records);
void fuzz_write_result(const char *path, struct bytes records);
/* Runs the subcommand as if typed, and requires that all it prints is harmless to a terminal.
 * Returns its exit status. */
int fuzz_run(const struct subcommand *subcommand, const char *arguments);

/* For LLVMFuzzerCustomMutator(): changes one of the encoded records, and keeps the rest sound. */
size_t fuzz_mutate_records(uint8_t *data, size_t size, size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
