#include "cli/doctor_text.h"

#include "base/os.h"
#include "base/text.h"

#include <ctype.h>

#define VERDICT_COLUMN 17
#define FACT_COLUMN 23
#define WIDEST 100

static const char *const descriptions[MODE_COUNT] = {
    [MODE_AUTO] = "time in the kernel is sampled too",
    [MODE_HARDWARE] = "the CPU's performance counters, through perf_event",
    [MODE_TIMER] = "user-mode sampling, on the kernel's software clock",
    [MODE_PTRACE] = "user-mode sampling, by briefly stopping each running thread",
    [MODE_SUSPEND] = "user-mode sampling, by briefly suspending each running thread",
};

/* Prints the first `size` bytes from column `indent`, where the cursor already is. */
static void print_wrapped(const char *text, size_t size, int indent)
{
    int columns = os_terminal_columns(stdout);
    int room = MAX(MIN(columns ? columns : 80, WIDEST) - 1 - indent, 20);
    char *copy = memory_copy(text, size);
    for (char *line = copy; line;) {
        char *end = line + text_fit(line, room);
        while (*end && *end != ' ' && end > line)
            end--;
        if (end == line)
            end += strcspn(end, " ");
        char *next = *end ? end + 1 : NULL;
        *end = '\0';
        text_print_safe(stdout, line);
        printf("\n%*s", next ? indent : 0, "");
        line = next;
    }
    free(copy);
}

static void print_sentence(const char *text, size_t size, int indent)
{
    char *sentence = memory_format("%.*s.", (int)size, text);
    *sentence = (char)toupper((unsigned char)*sentence);
    /* A program's name keeps its own spelling: "redis-server (4121)", "gVisor", a sysctl. */
    size_t first_word = strspn(text, "abcdefghijklmnopqrstuvwxyz");
    if (text[first_word] != ' ' || text[first_word + 1] == '(')
        *sentence = *text;
    print_wrapped(sentence, size + 1, indent);
    free(sentence);
}

/* What is to be pasted gets a line of its own, and is never broken. */
static void print_remedy(const char *remedy, int indent)
{
    if (!*remedy)
        return;
    const char *command = strstr(remedy, ": ");
    printf("%*s", indent, "");
    print_wrapped(remedy, command ? (size_t)(command + 1 - remedy) : strlen(remedy), indent);
    if (command) {
        printf("%*s", indent + 2, "");
        text_print_safe(stdout, command + 2);
        putchar('\n');
    }
}

static void print_mark(bool available, const char *label)
{
    static const char *const marks[2][2] = {{"-", "+"}, {"\u2717", "\u2713"}};
    printf("  %s ", marks[os_locale_is_utf8()][available]);
    text_print_safe(stdout, label);
    printf("%*s", MAX(VERDICT_COLUMN - 4 - text_width(label), 1), "");
}

static void print_verdict(const struct diagnosis *diagnosis, enum mode mode, const char *label)
{
    const struct record_verdict *verdict = diagnosis->verdicts[mode];
    if (!verdict)
        return;
    print_mark(verdict->available, label);
    if (verdict->available) {
        print_sentence(descriptions[mode], strlen(descriptions[mode]), VERDICT_COLUMN);
        return;
    }
    for (enum mode earlier = MODE_HARDWARE; earlier < mode; earlier++) {
        const struct record_verdict *other = diagnosis->verdicts[earlier];
        if (other && strcmp(other->cause, verdict->cause) == 0) {
            printf("The same cause as for %s.\n", mode_name(earlier));
            return;
        }
    }
    print_sentence(verdict->cause, strlen(verdict->cause), VERDICT_COLUMN);
    print_remedy(verdict->remedy, VERDICT_COLUMN);
}

static bool is_refusal(const struct record_fact *fact)
{
    return strcmp(fact->key, "whole_system") == 0 || strcmp(fact->key, "attaching") == 0;
}

/* The value is a cause, a full stop, and a remedy. */
static void print_refusal(const struct record_fact *fact)
{
    const char *stop = strstr(fact->value, ". ");
    print_mark(false, fact->label);
    print_sentence(fact->value, stop ? (size_t)(stop - fact->value) : strlen(fact->value),
                   VERDICT_COLUMN);
    print_remedy(stop ? stop + 2 : "", VERDICT_COLUMN);
}

static void print_facts(const struct run_answer *answer)
{
    const char *section = "";
    array_each (record, &answer->records) {
        const struct record_fact *fact = &record->fact;
        /* "machine" only repeats the others. */
        if (record->type != RECORD_FACT || is_refusal(fact) || strcmp(fact->key, "machine") == 0)
            continue;
        if (strcmp(section, fact->section) != 0) {
            section = fact->section;
            putchar('\n');
            print_wrapped(section, strlen(section), 0);
        }
        fputs("  ", stdout);
        text_print_safe(stdout, fact->label);
        int gap = FACT_COLUMN - 2 - text_width(fact->label);
        printf("%s%*s", gap > 0 ? "" : "\n", gap > 0 ? gap : FACT_COLUMN, "");
        print_wrapped(fact->value, strlen(fact->value), FACT_COLUMN);
    }
}

static void print_headline(const struct diagnosis *diagnosis)
{
    if (diagnosis->selected) {
        printf("hotview will use %s mode.\n\n", mode_name(diagnosis->selected));
        return;
    }
    puts("hotview cannot profile this.");
    if (diagnosis->refusal) {
        print_sentence(diagnosis->refusal->cause, strlen(diagnosis->refusal->cause), 0);
        print_remedy(diagnosis->refusal->remedy, 0);
    }
    putchar('\n');
}

void doctor_print_text(const struct diagnosis *diagnosis)
{
    print_headline(diagnosis);
    for (enum mode mode = MODE_HARDWARE; mode < MODE_COUNT; mode++)
        print_verdict(diagnosis, mode, mode_name(mode));
    print_verdict(diagnosis, MODE_AUTO, "kernel");
    array_each (record, &diagnosis->answer->records)
        if (record->type == RECORD_FACT && is_refusal(&record->fact))
            print_refusal(&record->fact);
    print_facts(diagnosis->answer);
}
