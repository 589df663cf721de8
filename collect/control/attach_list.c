/* The part of choosing processes that is the same on every operating system. */
#include "control/processes.h"

#include "base/units.h"

#include <inttypes.h>

void attach_list_add(struct attach_list *found, uint32_t pid)
{
    array_each (known, &found->pids)
        if (*known == pid)
            return;
    array_push(&found->pids, pid);
}

/* With none open to us they all stay, so that the probe can say why. */
static void leave_out_closed(struct attach_list *found)
{
    size_t kept = 0;
    array_each (pid, &found->pids) {
        if (processes_is_open_to_us(*pid))
            found->pids.items[kept++] = *pid;
        else if (!*found->left_out.cause)
            error_fill(&found->left_out, ERROR_GENERAL, "process %" PRIu32 " is closed to us",
                       *pid);
    }
    if (kept) {
        found->left_out_count += found->pids.count - kept;
        found->pids.count = kept;
    }
}

static void find_listed(const struct options *options, struct attach_list *found,
                        struct error *error)
{
    struct strings words = {0};
    strings_split(&words, options->attach, ",\n");
    /* As `pidof` prints them. A name may hold spaces. */
    if (!options->attach[strspn(options->attach, "0123456789, \t\r\n")]) {
        strings_free(&words);
        strings_split(&words, options->attach, ", \t\n");
    }
    array_each (word, &words) {
        bool is_number = !(*word)[strspn(*word, "0123456789")];
        if (!(is_number ? processes_find_by_number : processes_find_by_name)(*word, found, error) &&
            !found->left_out_count++)
            found->left_out = *error;
    }
    if (!words.count)
        error_fill(&found->left_out, ERROR_USAGE, "-p needs a process's number or name");
    strings_free(&words);
}

bool processes_find(const struct options *options, struct attach_list *found, struct error *error)
{
    if (options_target_kind(options) != TARGET_ATTACH)
        return true;
    if (options->attach)
        find_listed(options, found, error);
    else if (!processes_find_group(options, found, error))
        return false;
    if (options->tree)
        processes_add_descendants(found);
    leave_out_closed(found);
    if (!found->pids.count)
        *error = found->left_out;
    return found->pids.count;
}

char *attach_list_announce(const struct attach_list *list, const char *first_name,
                           struct sink *sink)
{
    if (list->left_out_count)
        sink_warn(sink, "left-out", list->left_out.remedy,
                  "%zu of the processes asked for cannot be profiled: %s", list->left_out_count,
                  list->left_out.cause);
    if (*list->why)
        sink_inform(sink, NOTICE_SUSPECT, NULL, "%s", list->why);
    if (*list->name)
        return memory_copy_string(list->name);
    uint32_t pid = list->pids.items[0];
    size_t others = list->pids.count - 1;
    return others ? memory_format("%s (%" PRIu32 ") and %zu more", first_name, pid, others)
                  : memory_format("%s (%" PRIu32 ")", first_name, pid);
}

uint32_t process_lister_measure(const struct process_lister *before, struct process_lister *now,
                                uint32_t pid, uint64_t started_ns, uint64_t cpu_ns)
{
    uint64_t key = id_map_pair(pid, (uint32_t)(started_ns / NS_PER_MS));
    uint32_t cpu_ms = (uint32_t)(cpu_ns / NS_PER_MS) + 1;
    uint32_t earlier_ms = id_map_get(&before->cpu_ms, key);
    *id_map_slot(&now->cpu_ms, key) = cpu_ms;
    uint64_t since_ns = earlier_ms ? before->listed_ns : started_ns;
    uint64_t elapsed_ms = (now->listed_ns - MIN(now->listed_ns, since_ns)) / NS_PER_MS;
    return (uint32_t)((uint64_t)(cpu_ms - MAX(earlier_ms, 1)) * 1000 / MAX(elapsed_ms, 20));
}

void attach_list_hand_over(const struct attach_list *list, uint32_t launched_pid, struct sink *sink)
{
    struct buffer pids = {0};
    array_each (pid, &list->pids)
        buffer_format(&pids, "%s%" PRIu32, pids.size ? "," : "", *pid);
    sink_tell(sink, RECORD(HANDED_OVER, request, .text = buffer_string(&pids),
                           .launched_pid = launched_pid));
    buffer_free(&pids);
}
