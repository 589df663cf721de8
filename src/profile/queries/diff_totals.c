/* The part of a comparison that follows calls. */
#include "profile/queries/diff.h"

#include "profile/filter/selected.h"

#include <math.h>

/* One false change in this many comparisons, however many functions there are. */
#define COMPARISONS_PER_FALSE_CHANGE 100
/* A busy machine changes every total alike. One whose share stays must change by this factor. */
#define LEAST_EVEN_FACTOR 2
/* Parts of a function's change: what makes a callee count, what such callees must make together to
 * explain it, and what makes a call the one to name. */
#define LEAST_CALLEE_PART 0.2
#define PASSED_ON_PART 0.75
#define NAMED_CALL_PART 0.5

/* Rows count from 1 here, and 0 is none. */
struct edge {
    uint32_t caller, callee;
    double change;
};

struct edges {
    ARRAY(struct edge) list;
    struct id_map by_rows;
};

static void add_to_edge(struct edges *edges, uint32_t caller, uint32_t callee, double change)
{
    uint32_t *slot = id_map_slot(&edges->by_rows, id_map_pair(caller, callee));
    if (!*slot) {
        array_push(&edges->list, (struct edge){caller, callee});
        *slot = (uint32_t)edges->list.count;
    }
    edges->list.items[*slot - 1].change += change;
}

uint32_t *diff_rows_of_paths(const struct diff *diff, enum diff_side side)
{
    const struct paths *paths = &diff->selections[side]->paths;
    uint32_t *by_function =
        memory_allocate(diff->selections[side]->profile->functions.count, sizeof *by_function);
    for (uint32_t i = 0; i < diff->rows.count; i++)
        by_function[diff->rows.items[i].sides[side].function] = i + 1;
    by_function[0] = 0;
    uint32_t *rows = memory_allocate(paths->parents.count, sizeof *rows);
    for (size_t path = 1; path < paths->parents.count; path++)
        rows[path] = by_function[diff->counted_as[side][paths->functions.items[path]]];
    free(by_function);
    return rows;
}

/* Only a function's outermost call counts, so that recursion makes no circle of calls. */
static void add_up(struct diff *diff, struct edges *edges, enum diff_side side)
{
    const struct selection *selection = diff->selections[side];
    const struct measure *measure = selection_measure(selection);
    const uint32_t *parents = selection->paths.parents.items;
    size_t count = selection->paths.parents.count;
    uint32_t *rows = diff_rows_of_paths(diff, side);
    bool *outermost = forest_outermost(parents, rows, count, diff->rows.count + 1);
    uint64_t *samples = memory_allocate(count, sizeof *samples);
    uint64_t *weights = memory_allocate(diff->rows.count + 1, sizeof *weights);
    for (size_t path = count - 1; path > 0; path--) {
        samples[path] += selection_path_tally(selection, path).count;
        samples[parents[path]] += samples[path];
        uint64_t weight = selection_path_total(selection, path);
        if (!outermost[path] || !rows[path] || !weight)
            continue;
        weights[rows[path]] += weight;
        diff->rows.items[rows[path] - 1].sides[side].total_samples += samples[path];
        if (rows[parents[path]])
            add_to_edge(edges, rows[parents[path]], rows[path],
                        (double)measure_amount(measure, weight) * (side == DIFF_NEW ? 1 : -1));
    }
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_part *part = &diff->rows.items[i].sides[side];
        if (weights[i + 1]) {
            part->total = measure_amount(measure, weights[i + 1]);
            part->total_percent = measure_percent(measure, weights[i + 1]);
        }
    }
    free(weights);
    free(samples);
    free(outermost);
    free(rows);
}

static void add_up_variances(struct diff *diff, enum diff_side side)
{
    const struct selection *selection = diff->selections[side];
    const uint32_t *parents = selection->paths.parents.items;
    size_t count = selection->paths.parents.count;
    uint32_t *rows = diff_rows_of_paths(diff, side);
    bool *outermost = forest_outermost(parents, rows, count, diff->rows.count + 1);
    double *variances = memory_allocate(count, sizeof *variances);
    for (size_t i = 0; i < selection->memory.sites.count; i++) {
        uint32_t stack = selection->profile->allocations.sites.items[i].stack;
        uint32_t path = selection->paths.of_stack.items[stack];
        double variance =
            selection->passing_stacks.of.items[stack] *
            selection->memory.sites.items[i].of[selection->layer - selection->events].variance;
        variances[path] += variance;
        diff->whole.sides[side].self_variance += variance;
        if (rows[path])
            diff->rows.items[rows[path] - 1].sides[side].self_variance += variance;
    }
    for (size_t path = count - 1; path > 0; path--) {
        variances[parents[path]] += variances[path];
        if (outermost[path] && rows[path])
            diff->rows.items[rows[path] - 1].sides[side].total_variance += variances[path];
    }
    free(variances);
    free(outermost);
    free(rows);
}

/* A large block is one sample, and yet certain. And more of everything is no noise in memory. */
static void judge_memory(struct diff_row *row, double deviations)
{
    const struct diff_part *old = &row->sides[DIFF_OLD], *new = &row->sides[DIFF_NEW];
    row->is_noise = row->share_is_noise =
        fabs(row->change) <= deviations * sqrt(fmax(old->self_variance + new->self_variance, 0));
    row->total_is_noise = row->total_share_is_noise =
        fabs(row->total_change) <=
        deviations * sqrt(fmax(old->total_variance + new->total_variance, 0));
}

/* As for self. A few heavy samples, such as long waits, vary by their own size. */
static void judge(struct diff_row *row, const struct diff_row *whole, double deviations)
{
    double variance = 0, shares = 0, all_samples = 0, inverse_sizes = 0;
    for (size_t i = 0; i < DIFF_SIDES; i++) {
        const struct diff_part *part = &row->sides[i];
        double size = (double)MAX(whole->sides[i].samples, 1);
        double amount_of_a_sample = fmax((double)whole->sides[i].self / size,
                                         (double)part->total / (double)MAX(part->total_samples, 1));
        variance += amount_of_a_sample * amount_of_a_sample * (double)(part->total_samples + 1);
        shares += part->total_percent / 100 * size + 1;
        all_samples += size + 2;
        inverse_sizes += 1 / size;
    }
    const struct diff_part *old = &row->sides[DIFF_OLD], *new = &row->sides[DIFF_NEW];
    double share = shares / all_samples;
    row->total_change = (double)new->total - (double)old->total;
    row->total_percent_change = new->total_percent - old->total_percent;
    row->total_share_is_noise = fabs(row->total_percent_change) / 100 <=
                                deviations * sqrt(share * (1 - share) * inverse_sizes);
    row->total_is_noise =
        fabs(row->total_change) <= deviations * sqrt(variance) ||
        (row->total_share_is_noise &&
         MAX(old->total, new->total) / LEAST_EVEN_FACTOR < MIN(old->total, new->total));
}

struct account {
    double passed_on; /* Parts of the row's change. */
    double by_caller, by_callee;
};

static void consider_call(struct diff_function *named, double *best_part, double part,
                          const struct diff_row *other)
{
    if (part >= NAMED_CALL_PART && part > *best_part) {
        *named = diff_function_of(other);
        *best_part = part;
    }
}

/* A callee whose own total stayed, because others call it less, explains nothing. */
static void explain(struct diff *diff, const struct edges *edges)
{
    struct account *accounts = memory_allocate(diff->rows.count + 1, sizeof *accounts);
    array_each (edge, &edges->list) {
        struct diff_row *caller = &diff->rows.items[edge->caller - 1];
        struct diff_row *callee = &diff->rows.items[edge->callee - 1];
        if (!callee->total_is_noise)
            consider_call(&callee->caller, &accounts[edge->callee].by_caller,
                          edge->change / callee->total_change, caller);
        if (caller->total_is_noise)
            continue;
        double part = edge->change / caller->total_change;
        consider_call(&caller->callee, &accounts[edge->caller].by_callee, part, callee);
        part = fmin(part, callee->total_change / caller->total_change);
        if (!callee->total_is_noise && part >= LEAST_CALLEE_PART)
            accounts[edge->caller].passed_on += part;
    }
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        row->explains = !row->total_is_noise && accounts[i + 1].passed_on < PASSED_ON_PART;
        if (!row->explains)
            row->caller = row->callee = (struct diff_function){0};
    }
    free(accounts);
}

void diff_totals_judge(struct diff *diff)
{
    struct edges edges = {0};
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        add_up(diff, &edges, side);
    double tries = COMPARISONS_PER_FALSE_CHANGE * (double)MAX(diff->rows.count, 1);
    array_each (row, &diff->rows)
        judge(row, &diff->whole, sqrt(2 * log(tries)));
    if (diff->measure.unit == &unit_bytes) {
        for (enum diff_side side = 0; side < DIFF_SIDES; side++)
            add_up_variances(diff, side);
        judge_memory(&diff->whole, sqrt(2 * log(COMPARISONS_PER_FALSE_CHANGE)));
        array_each (row, &diff->rows)
            judge_memory(row, sqrt(2 * log(tries)));
    }
    explain(diff, &edges);
    array_free(&edges.list);
    id_map_free(&edges.by_rows);
}
