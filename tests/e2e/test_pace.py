"""Sampling that fits itself to the target: the size of the stack copy, and the rate."""

import contextlib
import os
import platform
import re
import signal
from pathlib import Path

import pytest

from support import machine
from support.hotview import DENSE, wait_for, wait_for_work
from support.collection import Collection
from support.made_result import TYPES, read_records

CUT = r"([\d,]+) of the stacks are truncated: the target suddenly went deeper"


@pytest.fixture
def diver(hv, workloads):
    hv.require_mode("timer")
    return workloads.build("diver.c")


def open_events(pid):
    count = 0
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += "perf_event" in os.readlink(fd)
    return count


def sample_count(collection):
    return int(collection.ctl("status").split()[-2].replace(",", ""))


def attach_until_the_copy_is_short(hv, target, **options):
    """The short copy has events of its own, which are switched on a tick after they are opened."""
    collection = Collection(hv, "--mode", "timer", *DENSE, "--paused", "-p", target.pid, **options)
    before = open_events(collection.process.pid)
    collection.ctl("resume")
    wait_for(lambda: open_events(collection.process.pid) > before, "the short copy")
    collection.wait_for_samples(sample_count(collection) + 1000)
    return collection


def test_a_short_copy_keeps_shallow_stacks_whole_and_counts_time_once(hv, diver):
    result = attach_until_the_copy_is_short(hv, hv.spawn(diver, 1)).stop()
    report = result.report()
    assert report["truncated_samples"] == 0
    assert report["sampled_s"] == pytest.approx(report["cpu_s"], rel=0.08)
    assert result.share("main", "shallow", "heavy") in result.around(75)


@pytest.mark.sanitized
def test_a_target_that_goes_deep_gets_the_whole_copy_back_and_the_cut_is_stated(hv, diver):
    target = hv.spawn(diver, 1)
    # Being unable to read the target's memory, hotview cannot complete the stacks with anchors.
    collection = attach_until_the_copy_is_short(hv, target, under=hv.refusing("process_vm_readv"))
    # Held up, it cannot react before some stacks are cut.
    collection.process.send_signal(signal.SIGSTOP)
    target.send_signal(signal.SIGUSR1)
    wait_for_work(target.pid, 0.06)
    collection.process.send_signal(signal.SIGCONT)
    result = collection.finish()
    report = result.report()
    [stated] = re.findall(CUT, " ".join(notice["text"] for notice in report["notices"]))
    # A sample without a user stack, as at the exit, is truncated too, but not by the short copy.
    causes = {stack: share for stack, share in result.stacks().items() if stack[0] == "[truncated]"}
    cut_percent = sum(share for stack, share in causes.items() if "descend" in stack)
    assert 40 < int(stated.replace(",", "")) <= report["truncated_samples"]
    assert int(stated.replace(",", "")) == pytest.approx(cut_percent / 100 * report["samples"], abs=3)
    assert result.share("main", "descend") > 0.5 * result.share("deep") > 0


def test_frame_pointers_stand_in_for_the_copy_and_give_the_same_stacks(hv, workloads):
    hv.require_mode("timer")
    machine.skip_without(platform.machine() == "x86_64", "x86-64")
    target = hv.spawn(workloads.build("chained.c", "-fno-omit-frame-pointer", "-nostdlib", "-static"))
    # These stacks are too deep for any other short copy.
    result = attach_until_the_copy_is_short(hv, target, under=hv.refusing("process_vm_readv")).stop()
    assert result.report()["truncated_samples"] == 0
    assert result.share("_start", "begin", *61 * ["descend"], "work") > 99


@pytest.mark.parametrize("words", [[], ["later"]], ids=["from the start", "later"])
def test_a_frame_that_needs_another_register_gets_it(hv, workloads, words):
    hv.require_mode("timer")
    machine.skip_without(platform.machine() == "x86_64", "x86-64")
    target = hv.spawn(workloads.build("odd_frame.c"), *words)
    collection = attach_until_the_copy_is_short(hv, target)
    target.send_signal(signal.SIGUSR1)
    collection.wait_for_samples(sample_count(collection) + 3000)
    result = collection.stop()
    assert result.share("main", "odd_work") > 0.6 * result.share("odd_work") > 20
    assert words or result.report()["truncated_samples"] == 0


def test_short_programs_are_sampled_in_bursts_and_keep_their_share(hv):
    machine.need("timer")
    machine.need("kernel")
    result = hv.record("--mode", "timer", "--", "sh", "-c", "for i in $(seq 3000); do /bin/true; done")
    report = result.report("--view", "processes", "--limit", 5000)
    assert any("in bursts" in notice["text"] for notice in report["notices"])
    assert report["samples"] < 2500 * report["cpu_s"]
    assert 0.6 < report["sampled_s"] / report["cpu_s"] < 1.2
    assert sum(row["self_pct"] for row in report["rows"] if row["process"] == "true") > 40


def test_work_after_a_long_rest_is_counted_when_it_happened(hv, workloads):
    result = hv.record("--", "sh", "-c", 'sleep 3.3; exec "$0" 0.3', workloads.build("split.c"))
    assert result.report("--time", "3.2s-")["selected_s"] == pytest.approx(result.report()["cpu_s"], rel=0.3)
    kinds = [kind for kind, _ in read_records(result.path.read_bytes())]
    assert kinds.count(TYPES.index("usage") + 1) < 12 + 10 * result.report()["elapsed_s"] - 8


def test_a_busy_target_that_is_only_glanced_at_is_still_seen_to_stop(hv, workloads):
    target = hv.spawn(workloads.build("split.c"), 60)
    collection = Collection(hv, "--paused", "-p", target.pid)
    wait_for_work(target.pid, 2.5)
    target.send_signal(signal.SIGSTOP)
    wait_for(lambda: "stopped" in collection.ctl("status"), "the stop to be noticed")
    target.kill()
    collection.finish()


def test_at_a_low_rate_a_second_of_delay_loses_nothing(hv, diver):
    machine.skip_without(os.geteuid() == 0, "root, whose buffers are not limited")
    target = hv.spawn(diver, 1)
    collection = Collection(hv, "--mode", "timer", "-F", 101, "--stack-size", "64K", "-p", target.pid)
    collection.wait_for_samples(1)
    collection.process.send_signal(signal.SIGSTOP)
    wait_for_work(target.pid, 1)
    collection.process.send_signal(signal.SIGCONT)
    report = collection.stop().report()
    assert report["lost_samples"] == 0 and report["samples"] > 80


def test_a_stack_size_that_is_named_is_kept(hv, diver):
    target = hv.spawn(diver, 0.3)
    collection = Collection(hv, "--mode", "timer", *DENSE, "--stack-size", "64k", "-p", target.pid)
    before = open_events(collection.process.pid)
    collection.wait_for_samples(3000)
    assert open_events(collection.process.pid) == before
    target.send_signal(signal.SIGUSR1)
    result = collection.finish()
    assert result.share("main", "descend") >= result.share("deep") > 0


def test_a_small_stack_size_truncates_what_is_deeper(hv, diver):
    # Being unable to read the target's memory, hotview cannot complete them with anchors.
    command = ["--mode", "timer", "--stack-size", "1 KB", "--", diver, 0.2, "at-once"]
    report = hv.record(*command, under=hv.refusing("process_vm_readv")).report()
    assert report["truncated_samples"] > 0.8 * report["samples"]


@pytest.mark.parametrize(
    "flags, advice",
    [(["8"], "8K"), (["1M"], "--mode ptrace"), (["8K", "--mode", "ptrace"], "hardware and timer")],
)
def test_a_stack_size_that_cannot_be_had_is_refused(hv, flags, advice):
    said = hv.run("record", "--stack-size", *flags, "--", "true", status=2).stderr
    assert advice in " ".join(said.split())


def test_a_rate_that_cannot_be_unwound_is_lowered_and_the_answer_holds(hv, diver):
    # libunwind takes at least twice as long over one of these stacks as lies between two samples.
    result = hv.record("--mode", "timer", "-F", 4000, "--check-unwinding", "--", diver, 3, "at-once", 500)
    report = result.report()
    assert any("the rate was lowered" in text for text in report["warnings"])
    assert result.share("deep", "heavy") in result.around((73, 75))
    assert 0.6 < report["sampled_s"] / report["cpu_s"] < 1.25
