/* hotview dump: every thread's stack, now. It is a very short run whose result is not kept. */
#include "base/json.h"
#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "profile/queries/thread_groups.h"
#include "report/report_text.h"
#include "run/run.h"

/* A deadlock must outlast two looks, and a thread that runs must be sampled between them. */
#define FEWEST_LOOKS 2
#define MOST_LOOKS 8
#define LOOK_GAP_NS (60 * NS_PER_MS)
#define TIME_LIMIT_NS (20 * NS_PER_S)
#define LISTED_THREAD_LIMIT 6

struct dump_settings {
    struct options options;
    unsigned is_json;
    uint64_t asked_count, next_ns;
    bool is_stopping;
};

#define AT(member) offsetof(struct dump_settings, member)

static const char *const formats[] = {"text", "json", NULL};

static const struct option_spec dump_options[] = {
    OPTIONS_FOR_ATTACHING,
    {"format", 0, OPTION_CHOICE, AT(is_json), "FORMAT", "text or json", formats},
    OPTION_FOR_FRAMES(struct options),
    OPTIONS_FOR_REMOTE,
    {"mode", 0, OPTION_CHOICE, AT(options.mode), "MODE", "how threads that run are sampled",
     mode_names},
    {0},
};

static void ask_for_looks(struct run *run, void *context)
{
    struct dump_settings *dump = context;
    const struct profile *profile = run->profile;
    if (dump->is_stopping || profile->thread_look_count < dump->asked_count)
        return;
    bool lacks_stack = false;
    array_each (thread, &profile->threads)
        lacks_stack |= thread->state.is_running && !thread->end_ns &&
                       (!thread->state.stack || profile->stacks.items[thread->state.stack].unread);
    dump->is_stopping = dump->asked_count >= (lacks_stack ? MOST_LOOKS : FEWEST_LOOKS);
    if (dump->is_stopping) {
        run_command(run, COMMAND_STOP);
    } else if (os_monotonic_ns() >= dump->next_ns) {
        dump->next_ns = os_monotonic_ns() + LOOK_GAP_NS;
        dump->asked_count++;
        run_command(run, COMMAND_LOOK_AT_THREADS);
    }
}

static void print_line(const char *lead, struct buffer *text)
{
    report_print_wrapped(stdout, lead, buffer_string(text));
    text->size = 0;
}

static void print_text(const struct selection *selection, const struct thread_groups *groups)
{
    const struct profile *profile = selection_profile(selection);
    struct buffer text = {0};
    struct calls calls = {0};
    size_t count = 0;
    array_each (group, &groups->groups)
        count += group->list.count;
    buffer_format(&text, "%s: %s thread%s", profile->run.target, units_count(count).text,
                  count == 1 ? "" : "s");
    print_line("", &text);
    array_each (cycle, &groups->deadlocks) {
        thread_cycle_describe(&text, profile, cycle);
        putchar('\n');
        print_line("Deadlock: ", &text);
    }
    array_each (group, &groups->groups) {
        thread_group_describe(&text, profile, group);
        print_line("\n", &text);
        thread_group_list(&text, profile, group, LISTED_THREAD_LIMIT);
        print_line("  ", &text);
        selection_calls(selection, profile->threads.items[group->list.items[0]].state.stack,
                        &calls);
        array_each (call, &calls.list) {
            buffer_append_string(&text, "    ");
            thread_call_describe(&text, profile, call->source);
            text_print_safe(stdout, buffer_string(&text));
            putchar('\n');
            text.size = 0;
        }
    }
    array_free(&calls.list);
    buffer_free(&text);
}

static void put_thread(struct json *json, const struct selection *selection,
                       const struct thread *thread, struct calls *calls)
{
    const struct profile *profile = selection_profile(selection);
    json_begin_object(json, NULL);
    json_put_integer(json, "pid", profile->processes.items[thread->process].pid);
    json_put_integer(json, "tid", thread->tid);
    json_put_string(json, "name", thread->name);
    json_put_string(json, "state", thread_state_name(thread));
    json_put_number(json, "waited_s", units_seconds(thread_asleep_ns(profile, thread)), 6);
    if (*thread->state.object)
        json_put_string(json, "waits_for", thread->state.object);
    if (thread->state.holder_thread)
        json_put_integer(json, "waits_for_tid",
                         profile->threads.items[thread->state.holder_thread].tid);
    json_begin_array(json, "frames");
    selection_calls(selection, thread->state.stack, calls);
    for (size_t i = 0; thread->state.stack && i < calls->list.count; i++) {
        struct source_line source = calls->list.items[i].source;
        json_begin_object(json, NULL);
        json_put_string(json, "function", profile->functions.items[source.function].name);
        json_put_string(json, "module", profile_module_of(profile, source.function)->name);
        json_put_string(json, "file", profile->files.items[source.file]);
        json_put_integer(json, "line", source.line);
        json_put_string(json, "language", profile_language_name(profile, source.function));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void print_json(const struct selection *selection, const struct thread_groups *groups)
{
    const struct thread *threads = selection_profile(selection)->threads.items;
    struct json json = {stdout};
    struct calls calls = {0};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "threads");
    array_each (group, &groups->groups)
        array_each (id, &group->list)
            put_thread(&json, selection, &threads[*id], &calls);
    json_end_array(&json);
    json_begin_array(&json, "deadlocks");
    array_each (cycle, &groups->deadlocks) {
        json_begin_array(&json, NULL);
        array_each (id, &cycle->list)
            json_put_integer(&json, NULL, threads[*id].tid);
        json_end_array(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    array_free(&calls.list);
}

static int finish(struct run *run, void *context)
{
    const struct dump_settings *dump = context;
    const struct profile *profile = run->profile;
    if (!profile->thread_look_count) {
        struct error error;
        error_fill(&error, ERROR_GENERAL, "the threads of %s could not be looked at",
                   profile->run.target);
        error_fill_remedy(&error, "It must outlast the look.");
        return cli_fail(&error, STATUS_CANNOT_COLLECT);
    }
    struct selection *selection = selection_create(profile);
    struct thread_groups groups = {0};
    selection_update(selection, &(struct filter){.frames = dump->options.frames});
    thread_groups_build(&groups, profile);
    (dump->is_json ? print_json : print_text)(selection, &groups);
    /* The warnings that are worked out from samples say nothing of a dump. */
    array_each (notice, &profile->notices) {
        if (*notice->text && (notice->is_warning || strcmp(notice->key, NOTICE_CHILDREN) == 0)) {
            report_print_wrapped(stderr, "hotview: ", notice->text);
            if (*notice->remedy)
                report_print_wrapped(stderr, "  ", notice->remedy);
        }
    }
    thread_groups_free(&groups);
    selection_destroy(selection);
    return cli_finish_output("the stacks");
}

static int run(struct invocation *invocation)
{
    struct dump_settings *dump = invocation->settings;
    struct options options = dump->options;
    struct error error;
    if (invocation->operands.count || !options_has_target(&options)) {
        error_fill(&error, ERROR_USAGE, "dump needs running processes");
        error_fill_remedy(&error, "Name them: hotview dump -p PID,...|NAME");
        return cli_fail(&error, STATUS_USAGE);
    }
    if (!options_validate(&options, &error) || !cli_check_remote(&options, &error))
        return cli_fail(&error, STATUS_USAGE);
    os_catch_stop_requests();
    char *folder = os_temporary_folder();
    options.output = memory_format("%s%chotview-dump-%llx.hv", folder, os_path_separator,
                                   (unsigned long long)os_unix_time_ns());
    options.duration_ns = TIME_LIMIT_NS;
    int status = record_run_for(&options, (struct run_user){ask_for_looks, finish, dump});
    os_remove_file(options.output);
    free(options.output);
    free(folder);
    return status;
}

static const struct explained examples[] = {
    {"hotview dump 4121", "where does it hang?"},
    {"hotview dump --frames language web.py", "Python frames only"},
    {0},
};

const struct subcommand subcommand_dump = {
    .name = "dump",
    .synopsis = "[OPTIONS] [-p] PID,...|NAME",
    .summary = "print every thread's stack, now",
    .details = "Threads with the same stack are grouped, and deadlocks are named. No thread that\n"
               "sleeps is woken.",
    .examples = examples,
    .tables = {dump_options},
    .takes_processes = true,
    .settings_size = sizeof(struct dump_settings),
    .run = run,
};
