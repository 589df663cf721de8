#include "control/processes.h"

#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "windows/process/system.h"

#include <inttypes.h>

#define SURVEY_NS (500 * NS_PER_MS)
#define NEAR_MATCH_LIMIT 5
#define PICK_FROM_LIST "To pick one from a list, run hotview with no arguments."

bool processes_find_by_number(const char *text, struct attach_list *found, struct error *error)
{
    uint32_t pid = (uint32_t)MIN(strtoull(text, NULL, 10), UINT32_MAX);
    struct system_processes list = system_list_processes();
    bool exists = system_find_process(&list, pid);
    system_free_processes(&list);
    if (!exists) {
        error_fill(error, ERROR_GENERAL, "there is no process %s", text);
        return error_remedy(error, PICK_FROM_LIST);
    }
    attach_list_add(found, pid);
    return true;
}

static bool find_suspect(struct attach_list *found, struct error *error)
{
    struct system_processes before = system_list_processes();
    os_sleep_ns(SURVEY_NS);
    struct system_processes after = system_list_processes();
    uint64_t most_ns = 0;
    array_each (process, &after.all) {
        struct system_process since = system_process_since(process, &before);
        if (since.user_ns + since.kernel_ns <= most_ns || !processes_is_open_to_us(process->pid))
            continue;
        most_ns = since.user_ns + since.kernel_ns;
        found->pids.count = 0;
        attach_list_add(found, process->pid);
        snprintf(found->why, sizeof found->why,
                 "chosen because %.40s (%" PRIu32 ") was the busiest that is open to us: %.1f CPUs",
                 process->name, process->pid, (double)most_ns / (double)SURVEY_NS);
    }
    system_free_processes(&before);
    system_free_processes(&after);
    error_fill(error, ERROR_GENERAL, "no process that is open to us is using a CPU");
    return most_ns || error_remedy(error, "To look at one that hangs, name it: -p PID");
}

bool processes_find_group(const struct options *options, struct attach_list *found,
                          struct error *error)
{
    if (options->suspect)
        return find_suspect(found, error);
    error_fill(error, ERROR_GENERAL, "on Windows, processes are chosen only by number or name");
    return error_remedy(error, "hotview -p NAME");
}

void processes_add_descendants(struct attach_list *found)
{
    struct system_processes list = system_list_processes();
    for (size_t i = 0; i < found->pids.count; i++)
        array_each (process, &list.all) {
            const struct system_process *parent = system_find_process(&list, process->parent_pid);
            if (parent && parent->pid == found->pids.items[i] &&
                parent->started_unix_ns <= process->started_unix_ns)
                attach_list_add(found, process->pid);
        }
    system_free_processes(&list);
}

bool processes_find_by_name(const char *name, struct attach_list *found, struct error *error)
{
    struct system_processes list = system_list_processes();
    struct buffer similar = {0};
    char *with_ending = memory_format("%s.exe", name);
    size_t near_count = 0;
    bool is_found = false;
    array_each (process, &list.all) {
        if (text_equal_ignoring_case(process->name, name) ||
            text_equal_ignoring_case(process->name, with_ending)) {
            attach_list_add(found, process->pid);
            is_found = true;
        } else if (text_find(process->name, name) && near_count++ < NEAR_MATCH_LIMIT) {
            buffer_format(&similar, "%s %s (%" PRIu32 ")",
                          similar.size ? "," : "Near matches:", process->name, process->pid);
        }
    }
    if (!is_found) {
        error_fill(error, ERROR_GENERAL, "there is no process named '%s'", name);
        error_fill_remedy(error, "%s", similar.size ? buffer_string(&similar) : PICK_FROM_LIST);
    }
    free(with_ending);
    buffer_free(&similar);
    system_free_processes(&list);
    return is_found;
}

bool processes_is_open_to_us(uint32_t pid)
{
    HANDLE process = system_open_process(pid);
    return process && CloseHandle(process);
}

struct listed {
    const struct system_process *process;
    uint32_t cpu_permille;
};

static int busiest_first(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    int order = COMPARE(b->cpu_permille, a->cpu_permille);
    return order ? order : COMPARE(b->process->started_unix_ns, a->process->started_unix_ns);
}

/* What follows the program, whose folder would push its name out of a narrow column. */
static const char *arguments_in(const char *command)
{
    const char *quote = *command == '"' ? strchr(command + 1, '"') : NULL;
    return quote ? quote + 1 : command + strcspn(command, " ");
}

static void tell_of_process(struct sink *sink, const struct listed *listed, const char *own_user)
{
    const struct system_process *process = listed->process;
    HANDLE handle = OpenProcess(SYSTEM_PROCESS_ACCESS, FALSE, process->pid);
    char *user = system_process_user(handle);
    char *line = system_process_command(handle);
    char *command = memory_format("%s%s", process->name, arguments_in(line));
    const char *state = process->is_stopped    ? "stopped"
                        : listed->cpu_permille ? "running"
                                               : "sleeping";
    sink_tell(sink, RECORD(LISTED_PROCESS, listed_process, process->pid, listed->cpu_permille, user,
                           state, process->name, command, strcmp(user, own_user) == 0));
    free(user);
    free(command);
    free(line);
    windows_close(&handle);
}

void processes_list(struct process_lister *lister, struct sink *sink)
{
    struct process_lister now = {.listed_ns = os_unix_time_ns()};
    struct system_processes list = system_list_processes();
    ARRAY(struct listed) measured = {0};
    array_each (process, &list.all)
        array_push(&measured, (struct listed){process, process_lister_measure(
                                                           lister, &now, process->pid,
                                                           process->started_unix_ns,
                                                           process->user_ns + process->kernel_ns)});
    array_sort(&measured, busiest_first);
    char *own_user = system_process_user(GetCurrentProcess());
    array_each (listed, &measured)
        tell_of_process(sink, listed, own_user);
    sink_tell(sink, &(struct record){.type = RECORD_LIST_END});
    id_map_free(&lister->cpu_ms);
    *lister = now;
    free(own_user);
    array_free(&measured);
    system_free_processes(&list);
}
