"""Processes and threads that come and go, and machines that are short of something."""

import os
import resource
import signal
import subprocess

import pytest

from support import machine
from support.hotview import as_nobody, process_state, wait_for, wait_for_work
from support.collection import Collection, both_modes, tell
from support.workloads import require

WORK_S = pytest.approx(0.25, abs=0.05)


@pytest.fixture
def lives(workloads):
    return workloads.build("lives.c")


def start_ready(hv, *command):
    target = hv.spawn(*command, stdin=subprocess.PIPE)
    assert target.stdout.readline() == "ready\n"
    return target


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "case, functions",
    [
        ("fork", ["in_parent", "in_child"]),
        ("exec", ["in_parent", "after_exec"]),
        ("daemon", ["in_child"]),
        ("main-exits", ["in_worker"]),
    ],
)
@both_modes
def test_children_execs_daemons_and_workers_are_followed(hv, lives, mode, case, functions):
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--", lives, case)
    rows = result.functions()
    assert [rows[name]["total_s"] for name in functions] == [WORK_S] * len(functions)
    assert result.report()["cpu_s"] == pytest.approx(0.25 * len(functions), rel=0.2)
    if case == "exec":
        assert "execed 'two words'" in str(result.report("--view", "processes")["rows"])


@both_modes
def test_children_can_be_left_out(hv, lives, mode):
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--no-children", "--", lives, "fork")
    assert "in_child" not in result.functions() and result.report()["cpu_s"] == WORK_S


@both_modes
def test_make_with_hundreds_of_children_is_accounted_for(hv, lives, mode):
    hv.require_mode(mode)
    jobs = " ".join(f"job{number}" for number in range(200))
    (hv.folder / "Makefile").write_text(f"all: {jobs}\n{jobs}:\n\t@{lives} brief $@\n")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = hv.record("--mode", mode, "--", require("make"), "-j4")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = result.report()
    assert 0.6 <= report["cpu_s"] <= sum(after[:2]) - sum(before[:2]) + 0.3
    assert result.functions()["in_brief_child"]["total_s"] > 0.3
    assert "brief job" in str(result.report("--view", "processes")["rows"])


@both_modes
def test_a_process_whose_main_thread_has_exited_can_be_attached_to(hv, lives, mode):
    hv.require_mode(mode)
    target = start_ready(hv, lives, "main-exits-early")
    wait_for(lambda: process_state(target.pid) == "Z", "the main thread to exit")
    collection = Collection(hv, "--mode", mode, "-p", target.pid)
    tell(target)
    assert collection.finish().functions()["in_worker"]["total_s"] == WORK_S


@both_modes
def test_threads_born_during_attach_are_neither_missed_nor_counted_twice(hv, lives, mode):
    hv.require_mode(mode)
    target = start_ready(hv, lives, "births")
    collection = Collection(hv, "--mode", mode, "-F", "4000", "-p", target.pid)
    collection.wait_for_samples(1500 if mode == "timer" else 300)
    report = collection.stop().report()
    assert report["sampled_s"] == pytest.approx(report["cpu_s"], rel=0.25)


@both_modes
def test_threads_that_live_less_than_a_period_are_sampled(hv, lives, mode):
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--", lives, "short-threads")
    report = result.report()
    assert report["cpu_s"] >= 0.7
    assert result.functions()["in_short_thread"]["total_s"] > 0.3
    assert report["sampled_s"] < report["cpu_s"] * 1.1


@both_modes
def test_work_between_sleeps_is_not_charged_to_the_sleep(hv, lives, mode):
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--", lives, "bursts")
    within = "--within", "main"
    assert result.functions(*within)["in_burst"]["total_pct"] >= result.at_least(96, *within)


def test_unsampled_kernel_time_is_stated_with_its_remedy(hv, lives):
    hv.require_mode("timer")
    machine.skip_without(not machine.probe("kernel", as_nobody()), "a user who may not sample the kernel")
    result = hv.record("--mode", "timer", "--", lives, "kernel", under=as_nobody())
    report = result.report()
    assert report["cpu_s"] >= 0.45 and report["sampled_s"] < report["cpu_s"] / 2
    assert any("in the kernel" in warning for warning in report["warnings"])
    assert "perf_event_paranoid" in result.finished.stderr


@pytest.mark.parametrize("limit, mode", [("256:", "timer"), ("256:256", "ptrace")])
def test_two_thousand_threads_under_a_low_file_limit(hv, lives, limit, mode):
    hv.require_mode("timer")
    is_enough = resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 4100 * os.cpu_count()
    machine.skip_without(mode == "ptrace" or is_enough, "a high enough hard limit on open files")
    target = start_ready(hv, lives, "many-threads")
    under = ["prlimit", f"--nofile={limit}"]
    collection = Collection(hv, "--mode", "user", "-p", target.pid, under=under)
    tell(target)
    result = collection.finish()
    assert result.report()["mode"] == mode
    assert result.functions()["in_parent"]["total_s"] == WORK_S
    assert ("ulimit -n" in result.finished.stderr) == (mode == "ptrace")


def test_without_locked_memory_it_works_with_less_and_names_the_limit(hv, lives):
    hv.require_mode("timer")
    # The allowance that remains is for each user, so this one must be nobody else's.
    user = ["setpriv", "--reuid=65533", "--regid=65533", "--clear-groups"] if as_nobody() else []
    result = hv.record("--", lives, "execed", under=["prlimit", "--memlock=0", *user])
    assert result.share("main", "after_exec") >= result.at_least(98)
    # Without root, the tests beside this one may have taken the allowance.
    assert ("ulimit -l" if user else "locked memory") in result.finished.stderr


stall_endings = pytest.mark.parametrize("ending", ["ctl", "signal", "exit"])


def report_after_stall(collection, target, work_s, ending):
    collection.wait_for_samples(1)
    collection.process.send_signal(signal.SIGSTOP)
    if ending == "exit":
        wait_for(lambda: process_state(target.pid) == "Z", "the target to end")
    else:
        wait_for_work(target.pid, work_s)
    if ending == "signal":
        collection.process.send_signal(signal.SIGINT)
    collection.process.send_signal(signal.SIGCONT)
    return (collection.stop() if ending == "ctl" else collection.finish()).report()


@stall_endings
def test_what_a_stalled_profiler_loses_is_counted(hv, workloads, ending):
    hv.require_mode("timer")
    target = hv.spawn(workloads.build("split.c"), "1.5" if ending == "exit" else "60")
    collection = Collection(hv, "--mode", "timer", "-F", "4000", "--stack-size", "64K", "-p", target.pid)
    report = report_after_stall(collection, target, 0.6, ending)
    assert report["lost_samples"] > 1000 and any("lost" in text for text in report["warnings"])
    assert (report["samples"] + report["lost_samples"]) / 4000 >= report["cpu_s"] * 0.85
    assert report["lost_samples"] / 4000 + report["sampled_s"] <= report["cpu_s"] * 1.2


@stall_endings
def test_what_a_stalled_profiler_loses_in_ptrace_mode_is_counted(hv, workloads, ending):
    """The tracer keeps about twenty stacks of this size for it. At this rate, the run is mostly
    over before one more sample is taken."""
    hv.require_mode("ptrace")
    target = hv.spawn(workloads.build("tall_stack.c"), "2.5" if ending == "exit" else "60")
    collection = Collection(hv, "--mode", "ptrace", "-F", 40, "-p", target.pid)
    report = report_after_stall(collection, target, 1.5, ending)
    assert report["lost_samples"] > 10 and any("lost" in text for text in report["warnings"])
    assert report["samples"] > 10


@pytest.mark.parametrize("outlasts_target", [False, True])
def test_what_a_stalled_profiler_misses_of_threads_and_mappings_is_said(hv, lives, outlasts_target):
    hv.require_mode("timer")
    target = start_ready(hv, lives, "remaps")
    collection = Collection(hv, "--mode", "timer", "-p", target.pid)
    collection.process.send_signal(signal.SIGSTOP)
    tell(target)
    assert target.stdout.readline() == "ready\n"
    collection.process.send_signal(signal.SIGCONT)
    collection.ctl("status")
    if outlasts_target:
        tell(target)
    result = collection.finish() if outlasts_target else collection.stop()
    assert "records of mappings, threads or triggers were lost" in result.warnings()


@pytest.mark.sanitized
@pytest.mark.parametrize("command", [["true"], ["sleep", "0.3"]])
@both_modes
def test_a_target_that_ends_at_once_or_never_runs_gives_a_result_that_says_so(hv, mode, command):
    hv.require_mode(mode)
    report = hv.record("--mode", mode, "--", *command).report()
    assert report["complete"] and report["cpu_s"] < 0.05 and report["warnings"]
