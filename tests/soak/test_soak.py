"""A long live session in tmux, on a target that churns, under random keys and resizes."""

import os
import random
import time
from pathlib import Path

import pytest

from support.hotview import Result, process_state, wait_for

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
CHECKS = 20
# Every key but those that end the run, stop the target, or write a file. Toggles come in pairs.
KEYS = [*"1234567aaujkhlgGEC+-<>/nvsbDftPdXHiILVmz?", "p p", "Z Z", "Space", "Tab", "BTab", "BSpace"]
KEYS += 3 * ["Enter", "Escape", "Up", "Down", "Left", "Right", "PageUp", "PageDown"]
# What a run must keep, with room for arrays that double.
BYTES_PER_SAMPLE, BYTES_PER_TASK, SLACK_BYTES = 200, 1500, 8 << 20


def resident_bytes(pid):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])


def hit(terminal, chance):
    if chance.random() < 0.2:
        terminal.resize(chance.choice([1, 13, 80, 80, 240]), chance.choice([1, 6, 24, 24, 70]))
    terminal.press(*" ".join(chance.choices(KEYS, k=6)).split())
    time.sleep(0.3)


def require_an_answer(terminal):
    terminal.resize(80, 24)
    terminal.press(*["Escape"] * 200)
    terminal.press("6", "Home")
    terminal.wait_for("Elapsed")


@pytest.mark.parametrize("mode, analysis", [("timer", "threading"), ("ptrace", "hotspots")])
def test_nothing_leaks_and_nothing_hangs(hv, workloads, terminal, mode, analysis):
    hv.require_mode(mode)
    plugins = [workloads.build("plugin.c", "-shared", "-fPIC", f"-DWORK={name}", name="plugin.so")
               for name in ("alpha", "beta")]  # fmt: skip
    target = hv.spawn(workloads.build("churn.c"), *plugins)
    result = Result(hv, hv.folder / "soak.hv")
    terminal.open(hv.program, "--mode", mode, "--analysis", analysis, "-o", result.path, "-p", target.pid)
    terminal.wait_for("alpha")
    pid = int(terminal.tmux("display", "-p", "#{pane_pid}"))

    chance, start, memory, descriptors = random.Random(mode), time.monotonic(), [], []
    for check in range(1, CHECKS + 1):
        while time.monotonic() < start + SECONDS * check / CHECKS:
            hit(terminal, chance)
        hv.run("ctl", result.path, "resume")
        require_an_answer(terminal)
        memory.append(resident_bytes(pid))
        descriptors.append(len(os.listdir(f"/proc/{pid}/fd")))
    terminal.press("q")
    assert terminal.wait_for_exit() == 0, terminal.screen()

    report = result.report()
    tasks = sum(len(result.report("--view", view)["rows"]) for view in ("threads", "processes"))
    print(f"{report['samples']} samples of {tasks} threads and processes")
    print("MB:", *(f"{size / 2**20:.1f}" for size in memory), "\ndescriptors:", *descriptors)
    assert report["complete"] and {"alpha", "beta"} <= result.functions().keys()
    wait_for(lambda: process_state(target.pid) in "RS", "the target to run on")
    half = CHECKS // 2
    assert min(descriptors[half:]) <= max(descriptors[:half])
    allowed = BYTES_PER_SAMPLE * report["samples"] + BYTES_PER_TASK * tasks + SLACK_BYTES
    assert memory[-1] - max(memory[:half]) < allowed / 2
