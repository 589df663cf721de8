"""Targets that are harder than one steady thread: short programs, new code, and many threads."""

import os
import subprocess
import time
from pathlib import Path

from measuring import COMPILE, PERF_RECORD, family_cpu_s, forget_cache, interleave
from measuring import on_terminal, peer, row, run, running
from recording_cost import record
from support.hotview import PROJECT, wait_for

CONFIGURE = """AC_INIT([a], [1])
AC_PROG_CC
AC_CHECK_HEADERS([fcntl.h limits.h poll.h pthread.h signal.h termios.h sys/mman.h sys/socket.h])
AC_CHECK_FUNCS([fork mmap poll select strdup strndup memrchr getline pipe2 accept4])
AC_OUTPUT
"""
# Twenty minutes at the usual rate take one at this.
NOVEL_HZ, NOVEL_S = 20000, 60


def short_programs(hv):
    (hv.folder / "configure.ac").write_text(CONFIGURE)
    run(hv, "autoconf")
    objects = [f"{hv.folder}/made/src/stream/{source.stem}.o" for source in PROJECT.glob("src/stream/*.c")]
    scripts = {
        "1,500 short programs": "for i in $(seq 1500); do /bin/true; done",
        "a `configure` script": "./configure",
        "`make -j`": f"make -B -j{os.cpu_count()} -C {PROJECT} BUILD={hv.folder}/made {' '.join(objects)}",
    }

    def elapsed_s(script, *profiler):
        """By the target's own clock, so without the profiler's start and end."""
        timed = f"date +%s%N; {{ {script}; }} >/dev/null 2>&1 && date +%s%N"
        start, end = map(int, run(hv, *profiler, "sh", "-c", timed).split())
        return (end - start) / 1e9

    for title, script in scripts.items():
        own, perf, alone = interleave(
            15,
            lambda: elapsed_s(script, *record(hv, "--")),
            peer("perf", lambda: elapsed_s(script, *PERF_RECORD, "-F", 997, "--call-graph", "dwarf", "--")),
            lambda: elapsed_s(script),
        )
        row(f"Time of {title}", " s", own, "under perf, 8 KB stacks", perf)
        row("The same", " s", own, "Alone", alone)


def new_code(hv):
    def share(*profiler, times=1):
        """The shell reports what it and its children have used, and that is taken from the whole."""
        process = hv.spawn(*profiler, "bash", "-c", times * '"$@"; ' + "times", "bash", *COMPILE, stderr=subprocess.DEVNULL)
        target_s = sum(float(word.rstrip("s").split("m")[1]) for word in process.stdout.read().split())
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = status
        return 100 * (used.ru_utime + used.ru_stime - target_s) / target_s

    def first_share():
        forget_cache(hv)
        return share(*cached)

    cached = record(hv, "--")
    perf = peer("perf", lambda: share(*PERF_RECORD, "-F", 997, "--call-graph", "dwarf,65528", "--"))
    first, again, perf = interleave(3, first_share, lambda: share(*cached), perf)
    row("Own CPU beside g++, from start to end", "%", again, "perf, 64 KB stacks, no names", perf)
    row("With nothing cached", "%", first, "The same", perf)
    [long] = interleave(3, lambda: share(*cached, times=6))
    row("Beside six compiles in a row", "%", long, "Beside one", again)


def cpu_percent(pid, seconds):
    used_s = family_cpu_s(pid)
    time.sleep(seconds)
    return 100 * (family_cpu_s(pid) - used_s) / seconds


def new_stacks(hv):
    def measure(seconds):
        target = [hv.workloads.build("novel.c"), seconds, 100 * 997 / NOVEL_HZ]
        live = [hv.program, "-o", hv.next_result().path, "-F", NOVEL_HZ, "--stack-size", "1K"]
        with running(hv, *target) as work, on_terminal(hv, *live, "-p", work.pid) as (tool, _):
            work.stdout.readline()
            time.sleep(10)
            percent = cpu_percent(tool.pid, 20)
            status = Path(f"/proc/{tool.pid}/status").read_text()
            return percent, int(status.split("RssAnon:")[1].split()[0]) / 1000

    late, early = measure(NOVEL_S), measure(NOVEL_S / 20)
    row("CPU of a live view of ever-new stacks, after 20 minutes' worth", "%", [late[0]], "After 1", [early[0]])
    row("Its memory", " MB", [late[1]], "After 1", [early[1]])
    middle = measure(NOVEL_S / 2)
    first, second = (1e6 * (b[1] - a[1]) / (NOVEL_HZ * seconds) for a, b, seconds in ((early, middle, 0.45 * NOVEL_S), (middle, late, NOVEL_S / 2)))
    row("Memory added by a sample, minutes 11 to 20", " B", [second], "Minutes 2 to 10", [first])


def many_threads(hv):
    def measure(count):
        with running(hv, hv.workloads.build("crowd.c"), count) as work:
            work.stdout.readline()
            start_s = time.monotonic()
            with on_terminal(hv, *record(hv, "--mode", "ptrace"), "-p", work.pid) as (tool, pieces):
                begun = lambda: [at_s for at_s, data in pieces if b"sampling" in data]
                attach_s = wait_for(begun, "the start")[0] - start_s
                time.sleep(3)
                return attach_s, cpu_percent(tool.pid, 3)

    many, few = (list(zip(*rounds)) for rounds in interleave(3, lambda: measure(5000), lambda: measure(0)))
    row("Attaching in ptrace mode to 5,000 sleepers and a worker", " s", many[0], "The worker alone", few[0])
    row("Own CPU then", "%", many[1], "The worker alone", few[1])
