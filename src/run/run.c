#include "run/run.h"

#include "base/os.h"
#include "base/units.h"
#include "control/control_relay.h"
#include "profile/store/profile.h"
#include "run/results.h"
#include "run/window/recorder_lock.h"
#include "run/window/window.h"
#include "stream/result_file.h"

#define PART_CHANGE_NS (5 * NS_PER_S)
#define SAMPLES_AT_ONCE 256
#define RECORDS_BETWEEN_CLOCK_READS 4096

static struct run *open_feed(struct feed *feed)
{
    struct run *run = memory_allocate(1, sizeof *run);
    run->feed = feed;
    run->profile = profile_create();
    return run;
}

struct run *run_open_live(struct link *link)
{
    struct run *run = open_feed(link ? feed_open_remote(link) : feed_open_local());
    run->link = link;
    return run;
}

static struct run *open_path(const char *path, const struct import_settings *settings,
                             struct error *error)
{
    struct feed *feed = window_recognises(path) ? feed_open_window(path, error)
                                                : feed_open_file(path, settings, error);
    if (!feed)
        return NULL;
    struct run *run = open_feed(feed);
    run->path = memory_copy_string(path);
    return run;
}

static struct run *open_newest(const struct import_settings *settings, struct error *error)
{
    struct saved_results results = {0};
    results_list(&results);
    struct run *run = NULL;
    struct os_file_status status;
    if (results.files.count) {
        run = open_path(results.files.items[0].path, settings, error);
    } else if (os_file_status("perf.data", &status)) {
        run = open_path("perf.data", settings, error);
    } else {
        error_fill(error, ERROR_GENERAL, "there is no result (*.hv) in this folder");
        error_fill_remedy(error, "Name a file, or make one with: hotview record -- COMMAND");
    }
    results_free(&results);
    return run;
}

struct run *run_open_file(const char *path, struct error *error)
{
    const struct import_settings settings = {.is_hurried = true};
    struct run *run = path ? open_path(path, &settings, error) : open_newest(&settings, error);
    if (run)
        run->feed->follows = true;
    return run;
}

struct run *run_load_file(const char *path, const struct import_settings *settings,
                          struct error *error)
{
    struct run *run = path ? open_path(path, settings, error) : open_newest(settings, error);
    while (run && run->feed)
        run_pump(run, 0, UINT32_MAX);
    if (run && !run->started) {
        *error = run->failure;
        run_close(run);
        return NULL;
    }
    return run;
}

static void free_answer(struct run_answer *answer)
{
    array_free(&answer->records);
    buffer_free(&answer->encoded);
}

void run_close(struct run *run)
{
    if (!run)
        return;
    if (run->feed)
        run->feed->close(run->feed);
    profile_destroy(run->profile);
    free_answer(&run->probe);
    free_answer(&run->processes);
    free_answer(&run->events);
    strings_free(&run->completions);
    buffer_free(&run->output);
    buffer_free(&run->incoming_answer);
    stream_reader_free(&run->reader);
    free(run->naming_activity);
    free(run->handed_pids);
    free(run->path);
    free(run);
}

static void publish_answer(struct run *run, struct run_answer *answer)
{
    free_answer(answer);
    answer->encoded = run->incoming_answer;
    run->incoming_answer = (struct buffer){0};
    struct bytes encoded = buffer_bytes(&answer->encoded);
    for (struct record record; codec_decode(&encoded, &record) == CODEC_RECORD;)
        array_push(&answer->records, record);
    answer->generation++;
}

static void keep_output(struct run *run, struct bytes data)
{
    buffer_append(&run->output, data.data, data.size);
    if (run->output.size > RUN_OUTPUT_LIMIT) {
        size_t excess = run->output.size - RUN_OUTPUT_LIMIT / 2;
        buffer_drop_front(&run->output, excess);
        run->output_dropped += excess;
    }
}

/* False for a record that is the profile's business too. */
static bool apply_to_run(struct run *run, const struct record *record)
{
    switch (record->type) {
    case RECORD_PROBE_BEGIN:
        run->in_probe = true;
        return true;
    case RECORD_PROBE_END:
        run->in_probe = false;
        publish_answer(run, &run->probe);
        return true;
    case RECORD_LIST_END:
        publish_answer(run, &run->processes);
        return true;
    case RECORD_EVENT_LIST_END:
        codec_encode(&run->incoming_answer, record);
        publish_answer(run, &run->events);
        return true;
    case RECORD_COMPLETIONS:
        strings_free(&run->completions);
        strings_unpack(&run->completions, record->data);
        return true;
    case RECORD_OUTPUT:
        keep_output(run, record->data);
        return true;
    case RECORD_PROGRESS:
        run->names_pending = record->progress.pending;
        memory_replace_string(&run->naming_activity, record->progress.activity);
        return true;
    case RECORD_HANDED_OVER:
        memory_replace_string(&run->handed_pids, record->request.text);
        run->handed_launch = record->request.launched_pid;
        return true;
    case RECORD_SAVING:
        if (run_is_live(run)) {
            free(run->path);
            run->path = *record->text ? memory_copy_string(record->text) : NULL;
        }
        return true;
    default:
        break;
    }
    if (run->in_probe || record->type == RECORD_LISTED_PROCESS ||
        record->type == RECORD_LISTED_EVENT) {
        codec_encode(&run->incoming_answer, record);
        return true;
    }
    if (record->type == RECORD_FAILURE) {
        run->failed = true;
        error_fill(&run->failure, record->failure.kind, "%s", record->failure.cause);
        error_fill_remedy(&run->failure, "%s", record->failure.remedy);
    }
    run->started |= record->type == RECORD_RUN;
    run->finished |= record->type == RECORD_END;
    return !run->started;
}

/* `damage` is NULL when the stream simply ended. */
static void end_stream(struct run *run, const struct error *damage)
{
    bool torn = run->reader.input.size > run->reader.input_used;
    bool is_growing = run->feed->is_being_recorded && !damage && !run->finished;
    if (is_growing && !run->started) {
        run->failed = true;
        error_fill(&run->failure, ERROR_GENERAL, "the recording into %s is only starting",
                   run->path);
        error_fill_remedy(&run->failure, "Try again in a moment.");
    } else if (is_growing) {
        profile_mark_incomplete(run->profile, STREAM_STILL_GROWS);
    } else if (!run->started && !run->failed) {
        const char *cause =
            run->reader.offset || torn ? "it ends before its first record" : "it is empty";
        run->failed = true;
        error_fill(&run->failure, ERROR_GENERAL, "cannot read %s: %s",
                   run->path ? run->path : "the stream", damage ? damage->cause : cause);
        error_fill_remedy(&run->failure, "%s",
                          damage && *damage->remedy ? damage->remedy : "Record it again.");
    } else if (run->started && (damage || torn || !run->finished)) {
        profile_mark_incomplete(run->profile,
                                damage ? damage->cause : "its recording was cut short");
    }
    run->finished = true;
    run->feed->close(run->feed);
    run->feed = NULL;
}

/* Those that follow a sample in its run. Adds their number to `count`. */
static bool apply_more_samples(struct run *run, size_t *count, struct error *error)
{
    struct record_sample samples[SAMPLES_AT_ONCE];
    size_t taken = run->started ? stream_read_samples(&run->reader, samples, COUNT_OF(samples)) : 0;
    *count += taken;
    return profile_apply_samples(run->profile, samples, taken, error);
}

bool run_pump(struct run *run, uint32_t timeout_ms, uint32_t budget_ms)
{
    uint64_t deadline_ns = 0;
    size_t count = 0, next_clock_read = 0;
    while (run->feed) {
        struct record record;
        struct error error;
        enum stream_result result = stream_read(&run->reader, &record, &error);
        if (result == STREAM_NEEDS_INPUT) {
            size_t before = run->reader.input.size;
            if (!run->feed->receive(run->feed, &run->reader.input, count ? 0 : timeout_ms)) {
                end_stream(run, *run->feed->damage.cause ? &run->feed->damage : NULL);
                return true;
            }
            if (run->reader.input.size == before)
                break;
            continue;
        }
        if (result == STREAM_BROKEN ||
            !(apply_to_run(run, &record) || profile_apply(run->profile, &record, &error)) ||
            (stream_has_more_samples(&run->reader) && !apply_more_samples(run, &count, &error))) {
            end_stream(run, &error);
            return true;
        }
        if (++count > next_clock_read) {
            next_clock_read = count + RECORDS_BETWEEN_CLOCK_READS;
            uint64_t now_ns = os_monotonic_ns();
            deadline_ns = deadline_ns ? deadline_ns : now_ns + budget_ms * NS_PER_MS;
            if (now_ns > deadline_ns)
                break;
        }
    }
    return count > 0;
}

bool run_is_following(const struct run *run)
{
    return run->feed && run->feed->follows && run->feed->has_caught_up;
}

bool run_is_live(const struct run *run)
{
    return run->feed && run->feed->send;
}

void run_send(struct run *run, const struct record *command)
{
    if (!run_is_live(run))
        return;
    struct buffer encoded = {0};
    codec_encode(&encoded, command);
    run->feed->send(run->feed, buffer_bytes(&encoded));
    buffer_free(&encoded);
}

void run_command(struct run *run, enum record_type command)
{
    run_send(run, &(struct record){.type = command});
}

void run_request(struct run *run, enum record_type command, const struct options *options,
                 struct record_request request)
{
    struct buffer packed = {0};
    options_pack(&packed, options);
    request.options = buffer_bytes(&packed);
    if (command == COMMAND_START)
        run->failed = false;
    run_send(run, &(struct record){.type = command, .request = request});
    buffer_free(&packed);
}

static bool try_control(const char *path, const char *verb, const char *name, struct buffer *status,
                        struct error *error)
{
    /* A flight recorder outlasts its collections, and may have none. */
    bool stops = strcmp(verb, "stop") == 0, has_recorder = result_file_has_recorder(path);
    char *lock_path = result_file_beside(path, RESULT_LOCK);
    bool is_done =
        !has_recorder || control_send_verb(lock_path, stops ? verb : "status", "", status, error);
    free(lock_path);
    if (!is_done || (has_recorder && stops))
        return is_done;
    if (status->size)
        return strcmp(verb, "status") == 0 ||
               error_set(error, "the flight recorder is " RECORDER_WAITS);
    return control_send_verb(path, verb, name, status, error);
}

bool run_control(const char *path, const char *verb, const char *name, struct buffer *status,
                 struct error *error)
{
    /* A call may come just as one part of a flight recording gives way to the next. */
    uint64_t deadline_ns = os_monotonic_ns() + PART_CHANGE_NS;
    while (!try_control(path, verb, name, status, error)) {
        if (status->size || !result_file_has_recorder(path) || os_monotonic_ns() > deadline_ns)
            return false;
        os_sleep_ns(PART_CHANGE_NS / 100);
    }
    return true;
}
