/* The findings about memory: that it grows, and in a memory analysis, where. */
#include "profile/insight/summary.h"

#include "profile/queries/memory_owners.h"
#include "profile/store/names.h"

#define MOST_GROWING 3
#define NOTABLE_PERCENT 10.0
#define CHURN_PERCENT 50.0
#define LEAST_CHURN (UINT64_C(64) << 20)

static void find_resident_growth(struct summary *summary, const struct selection *selection)
{
    const struct profile *profile = selection_profile(selection);
    struct span span = selection_span(selection);
    uint64_t rate = resident_growth_per_s(profile, span);
    if (!rate)
        return;
    struct record_resident last = resident_at(profile, span.to_ns);
    struct buffer text = {0};
    buffer_format(&text, "resident memory grows steadily, by %s a second", units_size(rate).text);
    if (last.limit > resident_total(last))
        buffer_format(
            &text, ", which reaches its limit in about %s",
            units_rough_time((double)(last.limit - resident_total(last)) / (double)rate).text);
    if (!profile_has_memory(profile))
        buffer_append_string(&text, " (--analysis memory says where)");
    array_push(&summary->findings, (struct finding){buffer_string(&text), FINDING_TIMELINE});
}

/* The function, and the user's caller of it in the stack that holds the most. */
static void append_place(struct buffer *out, const struct selection *selection,
                         const struct memory_owner *row)
{
    const struct profile *profile = selection_profile(selection);
    struct calls calls = {0};
    selection_calls(selection, row->stack, &calls);
    findings_append_function(out, profile, row->function);
    bool is_past = false;
    array_each (call, &calls.list) {
        uint32_t function = call->source.function;
        if (is_past && function != row->function &&
            !profile_line_is_system(profile, call->source)) {
            buffer_append_string(out, ", called by ");
            findings_append_function(out, profile, function);
            break;
        }
        is_past |= function == row->function;
    }
    array_free(&calls.list);
}

static void add(struct summary *summary, const struct memory_owner *row, struct buffer *text)
{
    array_push(&summary->findings,
               (struct finding){buffer_string(text), FINDING_MEMORY, row->function});
    *text = (struct buffer){0};
}

static void find_owners(struct summary *summary, const struct selection *selection,
                        const struct memory_owners *owners)
{
    const char *taken =
        memory_is_from_faults(selection_profile(selection)) ? "first touched" : "allocated";
    const struct estimate *all = owners->all.sums.of;
    const struct memory_owner *level = NULL, *churn = owners->rows.items;
    struct buffer text = {0};
    size_t growing = 0;
    array_each (row, &owners->rows) {
        const struct estimate *own = row->sums.of;
        if (row->trend == TREND_GROWS && growing++ < MOST_GROWING) {
            buffer_format(&text, "the memory %s in ", taken);
            append_place(&text, selection, row);
            buffer_format(
                &text, " keeps growing, by %s a second to %s",
                units_size(trend_rate(row->retained, span_length(selection_span(selection)))).text,
                units_size((uint64_t)own[BYTES_RETAINED].bytes).text);
            add(summary, row, &text);
        }
        if (!level && row->trend == TREND_LEVEL &&
            percent_of((uint64_t)own[BYTES_RETAINED].bytes, (uint64_t)all[BYTES_RETAINED].bytes) >=
                NOTABLE_PERCENT)
            level = row;
        if (own[BYTES_SHORT_LIVED].bytes > churn->sums.of[BYTES_SHORT_LIVED].bytes)
            churn = row;
    }
    if (level) {
        buffer_format(&text, "the %s %s in ",
                      units_size((uint64_t)level->sums.of[BYTES_RETAINED].bytes).text, taken);
        findings_append_function(&text, selection_profile(selection), level->function);
        buffer_append_string(&text, " has levelled off");
        add(summary, level, &text);
    }
    uint64_t brief = churn ? (uint64_t)churn->sums.of[BYTES_SHORT_LIVED].bytes : 0;
    if (brief >= LEAST_CHURN &&
        percent_of(brief, (uint64_t)all[BYTES_ALLOCATED].bytes) >= CHURN_PERCENT) {
        findings_append_function(&text, selection_profile(selection), churn->function);
        buffer_format(&text, " gives back %s within %s of getting it", units_size(brief).text,
                      units_duration(SHORT_LIFE_OF_BLOCK_NS).text);
        add(summary, churn, &text);
    }
}

void findings_add_memory(struct summary *summary, const struct selection *selection)
{
    if (profile_has_memory(selection_profile(selection))) {
        struct memory_owners owners = {0};
        memory_owners_build(&owners, selection);
        find_owners(summary, selection, &owners);
        memory_owners_free(&owners);
    }
    find_resident_growth(summary, selection);
}
