"""How fast samples become named stacks."""

import contextlib
import re
import subprocess
import sys
import time
from functools import cache as once  # For a peer that is too slow to repeat.

from measuring import COMPILE, PERF_RECORD, TOOLS, Absent, cpu_s, forget_cache, interleave, on_terminal
from measuring import peer, row, run, running
from real_programs import SQL
from support.hotview import wait_for
from support.workloads import SOURCES

GIGABYTE = 10**9
DEBUG_INFO_SIZE = 300 * 10**6
PATIENCE_S = 10
# Each of its calls goes through C, so its native stacks are deep.
DEEP_PYTHON = """import json, re
def f(n): return sum(map(f, [n - 1, n - 2])) if n > 1 else len(json.dumps([re.sub("a", "b", "aaa")]))
f(28)"""


def unwinding(hv):
    compiler = run(hv, "g++", "-print-prog-name=cc1plus").strip()
    run(hv, "g++", "-E", SOURCES / "regex.cpp", "-o", "regex.ii")
    programs = {
        "g++": [compiler, "-quiet", "-O2", "regex.ii"],
        "sqlite3": ["sqlite3", ":memory:", f"{SQL} drop table t; {SQL}"],
    }
    for title, command in programs.items():
        counts, *rounds = run(hv, TOOLS / "unwinding", 5, *command).splitlines()
        stacks, frames, identical = map(int, counts.split())
        own, other = zip(*(map(float, line.split()) for line in rounds))
        title = f"Unwinding a frame, {title} ({identical} of {stacks} stacks identical"
        row(f"{title}, {frames // stacks} deep)", " ns", own, "libunwind, cached", other)


@contextlib.contextmanager
def gigabyte_of(hv, *command, flags=("-F", 20000, "--call-graph", "dwarf")):
    """A perf.data file of the command, which is repeated until there is enough."""
    path = hv.folder / "large.data"
    loop = f'while [ $(stat -c %s {path}) -lt {GIGABYTE} ]; do "$@"; done'
    run(hv, *PERF_RECORD, *flags, "-m", "64M", "-o", path, "--", "sh", "-c", loop, "sh", *command)
    yield path
    path.unlink()


def folding(hv, path):
    return hv.program, "export", path, "--format", "folded"


def perf_data(hv):
    if isinstance(absent := peer("perf", None), Absent):
        return row("perf.data to folded stacks", "", absent, "", absent)

    def first_time_s(path):
        forget_cache(hv)
        return cpu_s(hv, *folding(hv, path))

    recordings = {
        "sqlite3": gigabyte_of(hv, "sqlite3", ":memory:", SQL),
        "g++": gigabyte_of(hv, *COMPILE),
        "python3": gigabyte_of(hv, sys.executable, "-c", DEEP_PYTHON, flags=("-F", 4000, "--call-graph", "dwarf,65528")),
    }
    for title, recording in recordings.items():
        with recording as path:
            importer = ["samply", "import", "--save-only", "-o", "out.json", path]
            first, own, samply, perf = interleave(
                3,
                lambda: first_time_s(path),
                lambda: cpu_s(hv, *folding(hv, path)),
                peer("samply", lambda: cpu_s(hv, *importer)),
                once(lambda: cpu_s(hv, "perf", "report", "--stdio", "--no-inline", "-i", path)),
            )
            title = f"CPU for {path.stat().st_size / GIGABYTE:.2f} GB of perf.data, {title}"
        row(title, " s", own, "`samply import`", samply)
        row("With nothing cached", " s", first, "The same", samply)
        row("Cached again", " s", own, "`perf report --no-inline`", perf)


def replay(hv):
    def rates(path, *how):
        samples, cpu_s, clock_s = map(float, run(hv, TOOLS / "replay", path, *how).split())
        return samples / cpu_s, samples / clock_s

    def rate_of_two(path):
        """What the machine's second CPU is worth: two replays that share nothing."""
        both = [hv.spawn(TOOLS / "replay", path) for _ in range(2)]
        return sum(float(words[0]) / float(words[2]) for words in (hv.finish(one).stdout.split() for one in both))

    for title, command in ("30 frames that repeat", [hv.workloads.build("gaps.c"), 1, 25]), ("g++", COMPILE):
        if isinstance(absent := peer("perf", None), Absent):
            return row("Samples that are replayed in a second", "", absent, "", absent)
        with gigabyte_of(hv, *command) as path:
            rates(path)
            *series, apart = interleave(7, lambda: rates(path), lambda: rates(path, "hurried"), lambda: rate_of_two(path))
            one, two = (list(zip(*rounds)) for rounds in series)
        row(f"Samples that one thread replays in a second, {title}", "", one[0], "256 busy CPUs at 997 Hz", [256 * 997] * 7)
        row("With the second thread, by the clock", "", two[1], "One, by the clock", one[1])
        row("Two separate replays at once, by the clock", "", apart, "One, by the clock", one[1])


def first_hotspot(hv):
    def wait_s(*profiler):
        with running(hv, hv.workloads.build("gaps.c"), 60, 0) as target:
            start_s = time.monotonic()
            with on_terminal(hv, *profiler, "-p", target.pid) as (_, pieces):
                shown = lambda: [at_s for at_s, data in pieces if b"watch_clock" in data]
                return wait_for(shown, f"{profiler[0]} to show a hotspot")[0] - start_s

    own, perf = interleave(
        3,
        lambda: wait_s(hv.program, "-o", hv.next_result().path),
        peer("perf", lambda: wait_s("perf", "top")),
    )
    row("From the command to the first named hotspot", " s", own, "`perf top -p`", perf)


def debug_size(hv, path):
    """Without the strings, which a linker merges."""
    sections = re.findall(r"^(\.debug\w+) +(\d+)", run(hv, "size", "-A", path), re.MULTILINE)
    return sum(int(size) for name, size in sections if "str" not in name)


def build_large_program(hv):
    """One unit runs. The rest are copies of a C++ unit that is rich in templates."""
    run(hv, "g++", "-g", "-c", "-Dmain=unused", SOURCES / "regex.cpp", "-o", "unit.o")
    units = ["unit.o"] * (DEBUG_INFO_SIZE // debug_size(hv, "unit.o") + 1)
    run(hv, "gcc", "-O2", "-g", "-c", SOURCES / "gaps.c")
    run(hv, "g++", "-fuse-ld=mold", "-Wl,-z,muldefs", *units, "gaps.o", "-o", "large")
    assert debug_size(hv, "large") >= DEBUG_INFO_SIZE
    return hv.folder / "large"


def report(hv):
    def wait_s(recorder, reporter, target):
        run(hv, *recorder, "--", "sh", "-c", '"$@"; : >ended', "sh", *target)
        ended_s = (hv.folder / "ended").stat().st_mtime
        with running(hv, *reporter, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                assert process.wait(PATIENCE_S) == 0
        return time.time() - ended_s

    own = [hv.program, "record", "-o", "report.hv"], [hv.program, "report", "report.hv", "--view", "lines"]
    perf = [*PERF_RECORD, "-F", 997, "--call-graph", "dwarf"], ["perf", "report", "--stdio"]
    for title, target in ("g++", COMPILE), ("300 MB of debug info", [build_large_program(hv), 1, 3]):
        ours, theirs = interleave(
            3, lambda: wait_s(*own, target), peer("perf", once(lambda: wait_s(*perf, target)))
        )
        assert title == "g++" or "gaps.c" in run(hv, *own[1])
        beside = f"`perf report`, given up after {PATIENCE_S} s"
        row(f"From stop to a report with lines, {title}", " s", ours, beside, theirs)
