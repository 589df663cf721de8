/* One record of a perf event with any settings: the settings come first, then the record. */
#include "support/fuzz.h"

#include "abi/perf_records.h"
#include "unwind/registers/snapshot.h"

#define WORD sizeof(uint64_t)

static void touch_record(const struct perf_record *record)
{
    const struct perf_readings *readings = &record->readings;
    for (size_t i = 0; i < readings->count; i++)
        fuzz_touch(readings->values + i * readings->stride, (readings->id_distance + 1) * WORD);
    fuzz_touch(record->kernel_chain, record->kernel_chain_length * WORD);
    fuzz_touch(record->user_chain, record->user_chain_length * WORD);
    fuzz_touch(record->branches, record->branch_count * sizeof *record->branches);
    fuzz_touch(record->stack.data, record->stack.size);
    fuzz_touch(record->build_id.data, record->build_id.size);
    free(memory_copy_string(record->name));
    free(memory_copy_string(record->mapping.path));
}

void fuzz_one(struct bytes input)
{
    struct perf_event_attr attr = {0};
    struct perf_event_header start;
    fuzz_take(&input, &attr, PERF_ATTR_SIZE_VER3);
    attr.sample_regs_intr = attr.sample_regs_user;
    fuzz_take(&input, &start, sizeof start);
    start.size = (uint16_t)MIN(sizeof start + input.size, UINT16_MAX);
    struct perf_event_header *header = memory_allocate(1, start.size);
    *header = start;
    fuzz_take(&input, header + 1, start.size - sizeof start);

    REQUIRE(perf_records_field_offset(start, &attr, PERF_SAMPLE_TIME) + WORD <= start.size);
    REQUIRE(perf_records_field_offset(start, &attr, PERF_SAMPLE_ID) + WORD <= start.size);
    struct perf_record record;
    if (perf_records_parse(header, &attr, &record)) {
        touch_record(&record);
        if (record.interrupt_registers)
            fuzz_touch(record.interrupt_registers,
                       (size_t)__builtin_popcountll(attr.sample_regs_intr) * WORD);
        for (enum architecture machine = 0; record.registers && machine <= ARCHITECTURE_AARCH64;
             machine++)
            snapshot_from_perf(&(struct snapshot){0}, machine, record.register_abi,
                               attr.sample_regs_user, record.registers);
    }
    free(header);
}
