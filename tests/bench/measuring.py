"""Runs contenders in turn, and prints their figures as rows of a Markdown table."""

import contextlib
import fcntl
import os
import pty
import shutil
import signal
import statistics
import struct
import subprocess
import termios
import threading
import time
from pathlib import Path

from support.hotview import BUILD
from support.workloads import SOURCES

TOOLS = BUILD / "tests" / "bench"
PERF_RECORD = "perf record -q --no-buildid-cache --no-bpf-event -o perf.data".split()
COMPILE = ["g++", "-O2", "-c", SOURCES / "regex.cpp"]


class Absent(str):
    """In place of a peer's figures: why there are none."""


def peer(program, measure):
    return measure if shutil.which(program) else Absent(f"{program} is not installed")


def interleave(rounds, *contenders):
    """A list of figures for each contender. Each round runs all of them once."""
    series = [each if isinstance(each, Absent) else [] for each in contenders]
    for _ in range(rounds):
        for contender, figures in zip(contenders, series):
            if not isinstance(contender, Absent):
                figures.append(contender())
    return series


def each(function, *series):
    """Applies the function round by round."""
    absent = [figures for figures in series if isinstance(figures, Absent)]
    return absent[0] if absent else list(map(function, *series))


def number(value):
    decimals = sum(0 < abs(value) < limit for limit in (100, 10, 0.1, 0.01))
    return f"{value:,.{decimals}f}"


def spread(figures, unit):
    if isinstance(figures, Absent):
        return figures
    limits = f" ({number(min(figures))} to {number(max(figures))})" if len(set(figures)) > 1 else ""
    return f"{number(statistics.median(figures))}{unit}{limits}"


def row(title, unit, own, beside, other):
    ratios = each(lambda a, b: a / b if b else float("nan"), own, other)
    ratio = "" if isinstance(ratios, Absent) or not all(other) else spread(ratios, "x")
    print(f"| {title} | {spread(own, unit)} | {beside} | {spread(other, unit)} | {ratio} |", flush=True)


def run(hv, *command):
    return hv.finish(hv.spawn(*command)).stdout


def forget_cache(hv):
    shutil.rmtree(hv.folder / ".cache", ignore_errors=True)


def usage(hv, *command):
    """The resources that the command used, with its output thrown away."""
    process = hv.spawn(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, f"{command} failed"
    return used


def cpu_s(hv, *command):
    used = usage(hv, *command)
    return used.ru_utime + used.ru_stime


def thread_cpu_s(folder):
    return int((Path(folder) / "schedstat").read_text().split()[0]) / 1e9


def family_cpu_s(pid):
    """Of a running process's threads and children."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    children = [child for thread in threads for child in (thread / "children").read_text().split()]
    return sum(map(thread_cpu_s, threads)) + sum(map(family_cpu_s, children))


@contextlib.contextmanager
def running(hv, *command, **options):
    process = hv.spawn(*command, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def on_terminal(hv, *command):
    """The process, and a list that fills with the time and bytes of each piece of its output."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    pieces = []

    def drain():
        with contextlib.suppress(OSError), open(master, "rb", buffering=0) as terminal:
            while data := terminal.read(65536):
                pieces.append((time.monotonic(), data))

    threading.Thread(target=drain, daemon=True).start()
    environment = {**hv.environment, "TERM": "xterm-256color"}
    with running(hv, *command, stdin=slave, stdout=slave, stderr=slave, env=environment) as process:
        os.close(slave)
        yield process, pieces
