/* Reads a perf.data file for collect/import.c. */
#include "files/target_file.h"
#include "perf_data/description.h"
#include "perf_data/order.h"
#include "perf_data/replay.h"
#include "recording/import_format.h"

#define RECORDS_AT_ONCE 4096

struct perf_import {
    struct import import;
    struct recording recording;
    struct order *order;
    size_t next, batch_size;
    struct recorded_samples samples;
    struct replay *replay;
};

static bool open_recording(struct import *import, FILE *file, struct bytes start, const char *name,
                           struct error *error)
{
    struct perf_import *perf = (struct perf_import *)import;
    struct recording *recording = &perf->recording;
    mapping_guard_arm();
    if (!input_open(&recording->input, file, start, error) || !recording_read(recording, error))
        return false;
    import->options.no_stacks = !description_has_stacks(recording);
    perf->order = order_create(recording);
    perf->samples = (struct recorded_samples){recording, &import->sink, import->recorder,
                                              .rate_hz = description_rate_hz(recording)};
    perf->replay = replay_create(&perf->samples, &import->options);
    description_begin(recording, name, &import->sink);
    return true;
}

static bool read_some(struct import *import)
{
    struct perf_import *perf = (struct perf_import *)import;
    mapping_guard_arm();
    if (perf->next == perf->batch_size) {
        perf->next = 0;
        perf->batch_size = order_next_batch(perf->order);
    }
    if (!perf->batch_size) {
        replay_finish(perf->replay);
        recorded_samples_finish(&perf->samples);
        description_finish(&perf->samples);
        import->end_ns = perf->samples.now_ns;
        import->damage = perf->recording.damage;
        return false;
    }
    size_t end = MIN(perf->next + RECORDS_AT_ONCE, perf->batch_size);
    replay_records(perf->replay, perf->order, perf->next, end, import->is_hurried);
    perf->next = end;
    return true;
}

static void stop(struct import *import)
{
    struct perf_import *perf = (struct perf_import *)import;
    if (!perf->order)
        return;
    replay_destroy(perf->replay);
    recorded_samples_free(&perf->samples);
    order_destroy(perf->order);
}

static void release(struct import *import)
{
    recording_free(&((struct perf_import *)import)->recording);
}

const struct import_format perf_data_format = {
    sizeof(struct perf_import), recording_recognises, open_recording, read_some, stop, release,
};
