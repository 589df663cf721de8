"""What a recording costs: the target's time, our own CPU, samples and bytes."""

import functools
import os
import re
import time
from statistics import median

from measuring import COMPILE, PERF_RECORD, TOOLS, Absent, each, family_cpu_s, interleave
from measuring import on_terminal, peer, row, run, running, thread_cpu_s
from support.hotview import Result, as_nobody

PERF_DEEPEST = ["--call-graph", "dwarf,65528"]
PTRACE_HZ = 199
# Tenths of a second, before and after hotview has fitted the copy closely to a shallow stack.
EARLY, LATE = slice(2, 19), slice(25, None)


def record(hv, *flags):
    return [hv.program, "record", "-o", hv.next_result().path, *flags]


def start_gaps(hv, profiler, seconds, under=()):
    """The target has a CPU that no profiler uses, as on a server with one to spare."""
    *others, last = map(str, sorted(os.sched_getaffinity(0)))
    target = ["taskset", "-c", last, *under, hv.workloads.build("gaps.c"), seconds, 10]
    return hv.spawn("taskset", "-c", ",".join(others) or last, *profiler, *target)


def taken_by_tenth(hv, process):
    lines = re.findall(r"taken (\d+) (\S+)", hv.finish(process).stdout)
    return {int(tenth): float(percent) for tenth, percent in lines}


def taken_together(hv, seconds, *profilers, under=()):
    """For each profiler and round, the percentage of each tenth of a second that its target loses
    beyond what an unprofiled one does. They share the CPU, so that a noisy host hits all alike."""
    series = [peer(words[0], []) for words in profilers]
    present = [pair for pair in zip(profilers, series) if not isinstance(pair[1], Absent)]
    for _ in range(15):
        alone = start_gaps(hv, [], seconds + 1.5, under)
        started = [start_gaps(hv, words, seconds, under) for words, _ in present]
        usual = taken_by_tenth(hv, alone)
        for process, (_, rounds) in zip(started, present):
            taken = taken_by_tenth(hv, process)
            rounds.append([taken[tenth] - usual[tenth] for tenth in taken if tenth in usual])
    return series


def taken_in_turns(hv, seconds, *profilers):
    """The same for profilers that stop their target, which would hand the CPU to the next one."""

    def measure(profiler):
        return list(taken_by_tenth(hv, start_gaps(hv, profiler, seconds)).values())

    def beyond(profiled, usual):
        return [percent - median(usual) for percent in profiled]

    contenders = [functools.partial(measure, words) for words in ([], *profilers)]
    alone, *series = interleave(7, *contenders)
    return [each(beyond, figures, alone) for figures in series]


def taken_row(title, part, own, beside, other):
    own, other = (each(lambda slices: median(slices[part]), rounds) for rounds in (own, other))
    row(title, "%", own, beside, other)


def overhead(hv):
    bare = [*PERF_RECORD, "-F", 997, "-o", "bare.data"]
    perf = [*PERF_RECORD, "-F", 997, *PERF_DEEPEST]
    own, floor, deepest = taken_together(hv, 6, record(hv, "--"), bare, perf)
    taken_row("Time taken from the target at 997 Hz", LATE, own, "perf, no stacks", floor)
    taken_row("The same", LATE, own, "perf, 64 KB stacks", deepest)
    taken_row("From 0.2 to 2 s", EARLY, own, "perf, no stacks", floor)
    taken_row("The same", EARLY, own, "perf, 64 KB stacks", deepest)
    # The kernel copies until the stack's memory ends, and the environment lies above the stack.
    padded = ["env", "PADDING=" + "x" * 65536]
    own, deepest = taken_together(hv, 1.9, record(hv, "--stack-size", "64K", "--"), perf, under=padded)
    taken_row("With all 64 KB there to copy", EARLY, own, "perf, 64 KB stacks", deepest)


def ptrace(hv):
    traced = record(hv, "--mode", "ptrace", "-F", PTRACE_HZ, "--")
    own, bare = taken_in_turns(hv, 1.9, traced, [TOOLS / "bare_ptrace", PTRACE_HZ])
    taken_row(f"Time taken in ptrace mode at {PTRACE_HZ} Hz", EARLY, own, "A bare loop", bare)


def own_cpu(hv):
    busy = [hv.workloads.build("gaps.c"), 60, 25]

    def share_of(used, clock):
        """Of one CPU while the target has one, after the start."""
        time.sleep(10)
        used_s, start_s = used(), clock()
        time.sleep(10)
        return 100 * (used() - used_s) / (clock() - start_s)

    def share(target, *profiler):
        with running(hv, *target) as work, on_terminal(hv, *profiler, "-p", work.pid) as (tool, _):
            clock = functools.partial(family_cpu_s, work.pid) if target is busy else time.monotonic
            return share_of(lambda: family_cpu_s(tool.pid), clock)

    def bare_loop():
        with running(hv, TOOLS / "bare_ptrace", PTRACE_HZ, *busy) as tool:
            used = functools.partial(thread_cpu_s, f"/proc/{tool.pid}")
            return share_of(used, lambda: family_cpu_s(tool.pid) - used())

    cases = {
        "`record`": lambda: share(busy, *record(hv)),
        "with `--stack-size 64K`": lambda: share(busy, *record(hv, "--stack-size", "64K")),
        "the live UI": lambda: share(busy, hv.program, "-o", hv.next_result().path),
        "paused": lambda: share(busy, *record(hv, "--paused")),
        "an idle target": lambda: share(["sleep", 60], *record(hv)),
    }
    perf = peer("perf", lambda: share(busy, *PERF_RECORD, "-F", 997, *PERF_DEEPEST))
    *series, perf = interleave(3, *cases.values(), perf)
    for title, own in zip(cases, series):
        row(f"Own CPU, {title}", "%", own, "perf, 64 KB stacks, busy target", perf)
    own, bare = interleave(3, lambda: share(busy, *record(hv, "--mode", "ptrace")), bare_loop)
    row("Own CPU, ptrace mode", "%", own, "A bare loop", bare)


def sample_counts(hv, path):
    """The samples that are in the file, and those that it says were lost."""
    report = Result(hv, path).report()
    return report["samples"], report["lost_samples"]


def lost(hv):
    cpus = len(os.sched_getaffinity(0))
    busy = ["sh", "-c", f'for i in $(seq {cpus}); do "$0" 2 25 & done; wait']
    busy.append(hv.workloads.build("gaps.c"))

    def share(*profiler):
        path = hv.next_result().path
        run(hv, *profiler, "-o", path, "--", *busy)
        kept, dropped = sample_counts(hv, path)
        path.unlink()
        return 100 * dropped / (kept + dropped)

    cases = ("10 kHz", [], 10000, "cpu-clock"), ("997 Hz, no root", as_nobody(), 997, "cpu-clock:u")
    for title, user, rate, event in cases:
        perf = [*user, *PERF_RECORD, "-e", event, "-F", rate, *PERF_DEEPEST]
        rival = peer("perf", lambda: share(*perf))
        if callable(rival) and hv.finish(hv.spawn(*perf, "-o", "/dev/null", "true"), None).returncode:
            rival = Absent("perf refuses to record")
        own, other = interleave(3, lambda: share(*user, hv.program, "record", "-F", rate), rival)
        row(f"Lost samples, every CPU busy, {title}", "%", own, "perf, 64 KB stacks", other)


def size(hv):
    def measure(profiler, *target):
        path = hv.next_result().path
        run(hv, *profiler, "-o", path, "--", *target)
        return path.stat().st_size, sample_counts(hv, path)[0]

    def whole(profiler):
        size, samples = measure(profiler, *COMPILE)
        return size / samples

    def steady(profiler):
        """What a longer run adds to a shorter one. The code that is kept varies by some kilobytes."""
        short, long = (measure(profiler, hv.workloads.build("gaps.c"), s, 25) for s in (0.5, 25))
        return (long[0] - short[0]) / (long[1] - short[1])

    perf = [*PERF_RECORD, "-F", 997, "--call-graph", "dwarf"]
    for title, way in ("g++", whole), ("steady state", steady):
        own, other = interleave(
            2, lambda: way([hv.program, "record"]), peer("perf", lambda: way(perf))
        )
        row(f"Result size a sample, {title}", " B", own, "perf, 8 KB stacks", other)
