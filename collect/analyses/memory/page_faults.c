/* The memory analysis of a process that is left as it is: who first touched the pages that are
 * resident. While faults are rare, each has its stack taken. While they are frequent, only one in
 * many has, and a bare record of every fault finds the huge pages, too few to sample and too large
 * to miss. Collector thread. */
#include "abi/perf_records.h"
#include "analyses/memory/method.h"
#include "analyses/memory/touched_pages.h"
#include "base/units.h"
#include "linux/perf/events/perf_events.h"
#include "linux/sampling/sampler.h"

#include <math.h>
#include <unistd.h>

#define COARSE_PERIOD 61 /* A prime, so as not to keep step with a loop. */
#define STACK_SIZE (32 * 1024)
#define FINE_FAULTS_PER_S 2000.0
#define FINE_BURST 200.0
#define SHORTEST_CALM_NS (200 * NS_PER_MS)
#define LONGEST_CALM_NS (30 * NS_PER_S)
#define CHECK_NS (20 * NS_PER_MS)
#define CHECKS_PER_TICK 2000 /* About 2 ms. */
#define HUGE_WAIT_NS (200 * NS_PER_MS)
#define THINNING_LIMIT 12

enum fault_event {
    FINE,
    COARSE,
    BARE,
};

struct fault {
    uint64_t address, size, time_ns;
};

/* A thread's faults in a row by one instruction, such as those of one memset. */
struct run {
    uint32_t tid;
    uint64_t instruction;
    uint32_t stack; /* Of the latest that was sampled; or 0. */
    uint64_t last_ns;
    uint64_t sampled_address, bare_address; /* Of a fault whose other record may yet come. */
    ARRAY(struct fault) huge;               /* Those that wait for a stack. */
    UT_hash_handle hh;
};

struct page_faults {
    struct capture *capture;
    struct sampler *sampler;
    struct touched_pages pages;
    struct run *runs;
    bool is_fine, must_switch;
    uint64_t switched_ns, calm_ns, busy_ns, counted_ns, checked_ns;
    double recent_faults; /* Less those that the fine event could have afforded since. */
    struct sample_budget budget;
    unsigned thinning; /* Only one sample in 2 to this power is kept. */
};

/* Which event samples */

static void count_fault(struct page_faults *faults, uint64_t time_ns)
{
    /* Half the rate on the way back, so as not to switch to and fro. */
    double rate = FINE_FAULTS_PER_S / (faults->is_fine ? 1 : 2);
    faults->recent_faults -= rate * units_seconds(time_ns - MIN(time_ns, faults->counted_ns));
    faults->recent_faults = fmin(fmax(faults->recent_faults, 0) + 1, FINE_BURST);
    faults->counted_ns = time_ns;
    if (faults->recent_faults >= FINE_BURST)
        faults->busy_ns = time_ns;
}

static void choose_event(struct page_faults *faults, uint64_t time_ns)
{
    bool is_fine = faults->is_fine
                       ? faults->busy_ns < faults->switched_ns
                       : time_ns > faults->busy_ns + faults->calm_ns && !faults->thinning;
    if (is_fine == faults->is_fine && !faults->must_switch)
        return;
    if (faults->is_fine && !is_fine)
        faults->calm_ns = MIN(faults->calm_ns * 4, LONGEST_CALM_NS);
    faults->is_fine = is_fine;
    faults->must_switch = false;
    faults->sampler->mute_events(faults->sampler, is_fine ? 1 << COARSE | 1 << BARE : 1 << FINE);
    faults->switched_ns = regions_now(faults->capture->output.regions);
}

/* Faults */

static void add_page(struct page_faults *faults, struct thread *thread, uint32_t stack,
                     struct fault fault, uint64_t weight)
{
    struct record_allocation sample = {
        fault.time_ns, tasks_announce(&faults->capture->tasks, thread), stack, fault.size, weight};
    touched_pages_add(&faults->pages, thread->process, fault.address, &sample);
}

/* Without a sample in their run, only the function itself is known. */
static void add_huge_pages(struct page_faults *faults, struct run *run)
{
    struct capture *capture = faults->capture;
    struct thread *thread = run->huge.count ? tasks_thread(&capture->tasks, run->tid) : NULL;
    uint32_t stack = run->stack;
    if (thread && !stack) {
        struct call_frame frame = {capture_frame_key(capture, thread, run->instruction)};
        stack = capture_record_stack(capture, (struct call_stack){&frame, 1, STACK_NO_REGISTERS});
    }
    for (size_t i = 0; thread && i < run->huge.count; i++)
        add_page(faults, thread, stack, run->huge.items[i], run->huge.items[i].size);
    run->huge.count = 0;
}

static void end_run(struct page_faults *faults, struct run *run)
{
    HASH_DEL(faults->runs, run); // NOLINT(clang-analyzer-*): it loses track of uthash.
    array_free(&run->huge);
    free(run);
}

static struct run *continue_run(struct page_faults *faults, const struct raw_sample *sample)
{
    struct run *run;
    uint32_t tid = sample->thread->tid;
    HASH_FIND(hh, faults->runs, &tid, sizeof tid, run);
    if (!run) {
        run = memory_allocate(1, sizeof *run);
        run->tid = tid;
        HASH_ADD(hh, faults->runs, tid, sizeof tid, run);
    }
    if (run->instruction != sample->perf->address) {
        add_huge_pages(faults, run);
        run->instruction = sample->perf->address;
        run->sampled_address = run->bare_address = run->stack = 0;
    }
    run->last_ns = sample->record.time_ns;
    return run;
}

static uint32_t record_stack(struct page_faults *faults, struct raw_sample *sample)
{
    sample->captured.kernel_count = 0;
    return capture_record_stack(faults->capture, capture_stack_of(faults->capture, sample));
}

/* The kernel writes the two records of one fault in either order. */
static void take_bare(struct page_faults *faults, struct raw_sample *sample, struct fault fault,
                      bool is_huge, bool is_collected)
{
    struct run *run = continue_run(faults, sample);
    bool was_sampled = run->sampled_address == sample->perf->data_address;
    run->sampled_address = 0;
    run->bare_address = was_sampled ? 0 : sample->perf->data_address;
    if (is_huge && is_collected)
        array_push(&run->huge, fault);
    else if (!was_sampled)
        touched_pages_replace(&faults->pages, sample->thread->process, fault.address,
                              fault.time_ns);
}

static void take_coarse(struct page_faults *faults, struct raw_sample *sample, struct fault fault,
                        bool is_huge)
{
    struct run *run = continue_run(faults, sample);
    uint64_t address = sample->perf->data_address;
    run->sampled_address = run->bare_address == address ? 0 : address;
    run->stack = record_stack(faults, sample);
    add_huge_pages(faults, run);
    uint64_t draw = fault.time_ns * HASH_FACTOR >> (64 - THINNING_LIMIT);
    if (is_huge || draw >> (THINNING_LIMIT - faults->thinning))
        return;
    faults->budget.spent++;
    add_page(faults, sample->thread, run->stack, fault,
             fault.size * sample->record.weight << faults->thinning);
}

static bool on_sample(void *state, struct raw_sample *sample)
{
    struct page_faults *faults = state;
    enum fault_event event = sample->record.event;
    uint64_t time_ns = sample->record.time_ns, small_size = (uint64_t)getpagesize();
    uint64_t size = MAX(sample->perf->data_page_size, small_size);
    struct fault fault = {sample->perf->data_address / size * size, size, time_ns};
    /* A thread that was born during a switch has missed half of it. */
    if ((event == FINE) != faults->is_fine && time_ns > faults->switched_ns) {
        faults->must_switch = true;
        return false;
    }
    if (event != COARSE && size == small_size)
        count_fault(faults, time_ns);
    if (sample->thread->is_in_exec && sample->captured.kernel_count)
        return false;
    bool is_collected = regions_admit_sample(faults->capture->output.regions, time_ns) &&
                        !address_space_find(&sample->thread->process->space, fault.address);
    if (event == BARE) {
        take_bare(faults, sample, fault, size > small_size, is_collected);
    } else if (is_collected && event == COARSE) {
        take_coarse(faults, sample, fault, size > small_size);
    } else if (is_collected) {
        faults->budget.spent++;
        add_page(faults, sample->thread, record_stack(faults, sample), fault,
                 size * sample->record.weight);
    }
    return false;
}

/* Upkeep */

static void end_runs(struct page_faults *faults, uint64_t before_ns)
{
    struct run *run, *following;
    HASH_ITER (hh, faults->runs, run, following) {
        if (run->last_ns < before_ns) {
            add_huge_pages(faults, run);
            end_run(faults, run);
        }
    }
}

static void on_event(void *state, const struct target_event *event)
{
    struct page_faults *faults = state;
    struct run *run = NULL;
    if (event->kind == TARGET_THREAD_EXIT)
        HASH_FIND(hh, faults->runs, &event->thread->tid, sizeof event->thread->tid, run);
    if (run) {
        add_huge_pages(faults, run);
        end_run(faults, run);
    }
}

static uint64_t after_drain(void *state, uint64_t drained_ns)
{
    struct page_faults *faults = state;
    choose_event(faults, drained_ns);
    if (drained_ns >= faults->checked_ns + CHECK_NS) {
        touched_pages_check(&faults->pages, &faults->capture->tasks, 0, drained_ns);
        faults->checked_ns = drained_ns;
    }
    return drained_ns + CHECK_NS;
}

static void tick(void *state, uint64_t time_ns)
{
    struct page_faults *faults = state;
    end_runs(faults, time_ns - MIN(time_ns, HUGE_WAIT_NS));
    touched_pages_check(&faults->pages, &faults->capture->tasks, CHECKS_PER_TICK, time_ns);
    double left = sample_budget_refill(&faults->budget, time_ns);
    /* A step for each part of the budget's second half that is used up. */
    double steps = (0.5 - left / SAMPLE_BUDGET_SIZE) * 2 * THINNING_LIMIT;
    faults->thinning = (unsigned)fmin(fmax(steps, 0), THINNING_LIMIT);
    if (faults->thinning)
        faults->busy_ns = time_ns;
}

static bool finish(void *state)
{
    struct page_faults *faults = state;
    end_runs(faults, UINT64_MAX);
    touched_pages_check(&faults->pages, &faults->capture->tasks, SIZE_MAX,
                        faults->capture->output.regions->state.time_ns);
    return true;
}

/* Opening */

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    needs->own_samples = true;
    return method_choose(plan).method == METHOD_PAGE_FAULTS;
}

/* Only the event for a fault that has been dealt with knows the size of the new page. */
static bool add_events(const struct run_plan *plan, struct perf_plan *events, uint64_t fields,
                       struct error *error)
{
    events->count = 0;
    for (enum fault_event id = FINE; id <= BARE; id++) {
        struct perf_variant variant = {{.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                        .sample_period = id == COARSE ? COARSE_PERIOD : 1,
                                        .sample_type = fields},
                                       events->online};
        struct perf_event_choice event = {"minor-faults",
                                          EVENT_OCCURRENCES,
                                          {variant},
                                          1,
                                          .is_bare = id == BARE,
                                          .starts_muted = id == FINE,
                                          .stack_size = STACK_SIZE};
        if (!perf_events_add(events, event, plan->with_kernel, error))
            return false;
    }
    return true;
}

static bool plan_events(const struct run_plan *plan, struct perf_plan *events, struct error *error)
{
    events->rate_hz = DEFAULT_PERF_RATE_HZ;
    /* Before Linux 5.11 a huge page passes for a small one, and the rest of it goes unexplained. */
    return add_events(plan, events, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE, error) ||
           add_events(plan, events, PERF_SAMPLE_ADDR, error);
}

static void *open_page_faults(struct analysis_host host)
{
    struct page_faults *faults = memory_allocate(1, sizeof *faults);
    *faults = (struct page_faults){
        host.capture, host.sampler, {{host.capture->output}}, .calm_ns = SHORTEST_CALM_NS};
    method_announce(host.capture);
    return faults;
}

static void close_page_faults(void *state)
{
    struct page_faults *faults = state;
    struct run *run, *following;
    HASH_ITER (hh, faults->runs, run, following)
        end_run(faults, run);
    touched_pages_free(&faults->pages);
    free(faults);
}

const struct analysis_type page_faults_analysis = {
    is_wanted,
    open_page_faults,
    close_page_faults,
    .plan_events = plan_events,
    .on_sample = on_sample,
    .on_event = on_event,
    .after_drain = after_drain,
    .tick = tick,
    .finish = finish,
};
