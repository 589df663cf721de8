"""What --resume-at and --pause-at cost: the target's time, and our descriptors."""

import os
import re
import subprocess

import pytest

from support import bounds, machine
from support.hotview import DENSE, as_nobody, wait_for
from support.collection import Collection, tell

BOTH = ["--resume-at", "begins", "--pause-at", "ends"]
IN_LIBRARY = ["--resume-at", "library_begins", "--pause-at", "library_ends"]
# Unbounded, the traps take over 90% of each of these targets. A late collector overdraws.
MOST_PERCENT = 25


@pytest.fixture(autouse=True)
def breakpoints():
    machine.need("timer")


@pytest.fixture
def hot_markers(workloads):
    return workloads.build("hot_markers.c")


def stated_percent(result):
    return float(re.search(r"traps of \S+ took ([\d.]+)% of the target's", result.warnings())[1])


def check_not_slowed(hv, result, hot_markers):
    """By CPU time, and loosely: a host can halve a speed, and unbounded traps leave a tenth of it."""
    alone = hv.finish(hv.spawn(hot_markers, 300, 300, 0, 0, 0.1)).stdout
    assert float(result.finished.stdout) > float(alone) / 3


@pytest.mark.parametrize("option", ["--resume-at", "--pause-at"])
def test_one_hot_trigger_is_switched_off_once_it_has_done_its_work(hv, hot_markers, option):
    result = hv.record("--mode", "timer", option, "begins", "--", hot_markers, 300, 300, 0, 0, 0.5)
    check_not_slowed(hv, result, hot_markers)
    assert "too often" not in result.warnings()
    assert (result.report()["sampled_s"] > 0.3) == (option == "--resume-at")


def test_one_hot_trigger_fires_again_after_a_command(hv, hot_markers):
    collection = Collection(hv, "--resume-at", "begins", "--", hot_markers, 300, 300, 0, 0, 600)
    for _ in range(3):
        wait_for(lambda: collection.ctl("status").startswith("collecting"), "the trigger")
        collection.ctl("pause")
    wait_for(lambda: collection.ctl("status").startswith("collecting"), "the trigger")
    collection.stop()


@pytest.mark.parametrize("repeats, name", [((100_000, 0), "begins"), ((0, 100_000), "ends")])
def test_a_trigger_that_is_hit_in_vain_is_spared_and_the_regions_are_kept(hv, hot_markers, repeats, name):
    command = [hot_markers, 100_000_000, 100_000_000, *repeats]
    result = hv.record("--mode", "timer", *DENSE, *BOTH, "--", *command, under=as_nobody())
    check_not_slowed(hv, result, hot_markers)
    assert f"{name} is entered too often to be always watched" in result.warnings()
    assert result.functions()["inside"]["total_pct"] >= result.at_least(75)


@pytest.mark.sanitized
def test_triggers_that_fire_without_end_are_rationed_and_what_is_kept_is_right(hv, hot_markers):
    command = [hot_markers, 200_000, 200_000, 0, 0, 1.5]
    result = hv.record("--mode", "timer", "-F", "10000", *BOTH, "--", *command, under=as_nobody())
    rows = result.functions()
    assert rows["inside"]["total_pct"] >= result.at_least(97)
    assert rows.get("begins", {"self_pct": 0})["self_pct"] <= bounds.at_most(1, result.effective_samples())


def test_the_cost_of_the_hottest_triggers_is_bounded_and_stated(hv, hot_markers):
    result = hv.record("--mode", "timer", *BOTH, "--", hot_markers, 300, 300, 0, 0)
    check_not_slowed(hv, result, hot_markers)
    assert re.search(r"collection paused, for \d\d% of the run", result.warnings())
    assert 2 <= stated_percent(result) <= MOST_PERCENT


def breakpoint_limit(process):
    """As many descriptors as hotview has now, and a few breakpoints more."""
    return descriptor_count(process) + 8 * os.cpu_count()


def descriptor_count(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def test_the_breakpoints_of_children_that_have_ended_are_closed(hv, hot_markers):
    rounds = f"for i in $(seq 40); do {hot_markers} 1000000 1000000 0 0 0.01 >/dev/null; done"
    script = f"{hot_markers} 1 1 0 0 0 >/dev/null; echo ready; read _; {rounds}; echo done; read _"
    collection = Collection(hv, "--mode", "timer", *BOTH, "--", "sh", "-c", script, stdin=subprocess.PIPE)
    assert collection.process.stdout.readline() == "ready\n"
    collection.ctl("status")
    limit = breakpoint_limit(collection.process)
    tell(collection.process)
    assert collection.process.stdout.readline() == "done\n"
    wait_for(lambda: descriptor_count(collection.process) <= limit, "descriptors to be closed")
    assert "inside" in collection.finish(input="\n").functions()


def test_a_child_keeps_the_breakpoints_of_a_parent_that_has_ended(hv, workloads):
    result = hv.record("--mode", "timer", *DENSE, "--resume-at", "region_begins", "--pause-at",
                       "region_ends", "--", workloads.build("phases.c"), "markers",
                       env={**hv.environment, "AS_DAEMON": "1"})
    assert result.functions()["region"]["total_pct"] >= result.at_least(99)


def test_a_library_that_moves_at_each_load_does_not_use_up_the_breakpoints(hv, workloads):
    library = workloads.build("phase_markers.c", "-shared", "-fPIC")
    command = [workloads.build("reloader.c"), library, 18]
    collection = Collection(hv, "--mode", "timer", *IN_LIBRARY, "--", *command, stdin=subprocess.PIPE)
    limit = breakpoint_limit(collection.process) + 8
    assert collection.process.stdout.readline() == "done\n"
    assert descriptor_count(collection.process) <= limit
    result = collection.finish(input="\n")
    assert "sampled stacks" not in result.warnings()
    rows = result.functions()
    assert rows["region"]["total_s"] > 0.12 and rows["region_of_child"]["total_s"] > 0.07
