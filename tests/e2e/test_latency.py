"""The latency analysis, on calls whose number and least durations are known."""

import statistics

import pytest

from support import machine
from support.collection import Collection, both_modes
from support.hotview import as_nobody, wait_for

LATENCY = ("--analysis", "latency")


def record(hv, scene, count, *functions, **options):
    hv.require_mode("timer")
    names = [word for name in functions or [scene] for word in ("--function", name)]
    return hv.record(*LATENCY, *names, "--", hv.workloads.build("requests.c"), scene, count, **options)


def rows_of(result, *filters):
    return {row["function"]: row for row in result.report("--view", "latency", *filters)["rows"]}


def differences(result, *filters):
    rows = result.report("--view", "slow", *filters)["rows"]
    return {(row["function"], row["reason"]): row["slow_s"] - row["fast_s"] for row in rows}


def check_causes(result):
    """Of 60 calls, 3 run for 30 ms more, and 3 sleep for 20. Others may have waited for a CPU."""
    slow = result.report("--view", "slow", "--slower-than", "15ms")["slow_calls"]
    found = differences(result, "--slower-than", "15ms")
    assert slow >= 6
    assert found["rehash", "running"] * slow >= 0.045
    assert found["await_disk", "sleep"] * slow >= 0.04


@pytest.mark.sanitized
def test_every_call_is_timed_as_the_program_times_it_and_the_slow_ones_are_explained(hv):
    result = record(hv, "handle", 60, under=as_nobody())
    row = rows_of(result)["handle"]
    assert (row["calls"], row["timed_calls"], row["unfinished_calls"]) == (60, 60, 0)
    calls = sorted(result.report("--view", "calls", "--limit", "60")["rows"], key=lambda call: call["from_s"])
    own = [float(word) / 1e6 for word in result.finished.stdout.split()]
    # The program's clock has the traps too, and a preemption may fall between the two.
    gaps = [theirs - call["duration_s"] for theirs, call in zip(own, calls, strict=True)]
    assert min(gaps) > -2e-6 and statistics.median(gaps) < 200e-6
    check_causes(result)
    assert "Where slow calls differ" in result.finished.stderr


@both_modes
def test_ranges_are_timed_without_a_breakpoint(hv, workloads, mode):
    hv.require_mode(mode)
    result = hv.record(*LATENCY, "--mode", mode, "--", workloads.build("requests.c"), "ranges", 60)
    row = rows_of(result)["request"]
    assert row["timed_calls"] == 60 and row["max_s"] >= 0.03 and row["p50_s"] >= 0.0003
    assert differences(result, "--slower-than", "15ms")["rehash", "running"] > 0


def test_a_wait_between_calls_is_never_blamed_on_a_call(hv):
    result = record(hv, "pauses", 60, "handle")
    assert [row for row in result.report("--view", "waits")["rows"] if row["function"] == "between_pauses"]
    assert not [place for place in differences(result) if place[0] == "between_pauses"]


def test_short_waits_in_a_call_stay_in_it(hv):
    result = record(hv, "recurse", 10)
    assert rows_of(result)["recurse"]["timed_calls"] == 30
    assert rows_of(result, "--slower-than", "3ms")["recurse"]["timed_calls"] >= 10
    rows = result.report("--view", "slow", "--slower-than", "3ms")["rows"]
    assert sum(row["slow_s"] for row in rows if row["reason"] != "running") >= 0.0027


def test_a_call_that_ends_in_a_jump_lasts_until_that_returns(hv):
    result = record(hv, "tail", 100)
    row = rows_of(result)["tail"]
    assert row["calls"] == 100 and row["timed_calls"] >= 20
    assert rows_of(result, "--slower-than", "2ms")["tail"]["timed_calls"] >= row["timed_calls"] // 2 - 1
    assert not rows_of(result, "--faster-than", "200us").get("tail", {}).get("timed_calls")


@pytest.mark.parametrize("scene, count, left", [("leap", 16, 4), ("quit", 16, 8)])
def test_a_call_whose_end_is_not_seen_is_counted_as_such(hv, scene, count, left):
    row = rows_of(record(hv, scene, count))[scene]
    assert (row["timed_calls"], row["unfinished_calls"]) == (count - left, left)


@pytest.mark.parametrize("words", [[], ["stop"]], ids=["promptly", "while hotview is held up"])
def test_an_exception_passes_through_a_timed_function(hv, workloads, words):
    hv.require_mode("timer")
    result = hv.record(*LATENCY, "--function", "shop::attempt", "--", workloads.build("throwing.cpp"), *words)
    row = rows_of(result)["shop::attempt"]
    assert result.finished.stdout == "10\n" and row["p50_s"] >= 0.001
    assert (row["calls"], row["timed_calls"], row["unfinished_calls"]) == (40, 30, 10)


def test_calls_are_timed_at_their_returns_until_a_caller_is_known(hv, workloads):
    hv.require_mode("timer")
    program = workloads.build("throwing.cpp", "-DTAIL_CALL")
    row = rows_of(hv.record(*LATENCY, "--function", "shop::attempt", "--", program, "stop"))["shop::attempt"]
    assert row["calls"] == 40 and row["timed_calls"] >= 12 and row["p50_s"] >= 0.001


def test_two_functions_are_timed_together_and_more_take_turns(hv):
    rows = rows_of(record(hv, "handle", 40, "parse", "rehash"))
    assert (rows["parse"]["timed_calls"], rows["rehash"]["timed_calls"]) == (40, 2)
    assert "take turns" in record(hv, "handle", 20, "parse", "rehash", "handle").finished.stderr


def test_calls_that_are_too_frequent_are_sampled_and_that_is_said(hv):
    result = record(hv, "tiny", 2_000_000)
    assert 0 < rows_of(result)["tiny"]["timed_calls"] < 200_000
    assert "too frequent to follow them all" in result.finished.stderr


@machine.needs("timer")
def test_a_running_program_is_timed_only_while_collecting(hv, workloads):
    target = hv.spawn(workloads.build("requests.c"), "recurse", 10**8)
    collection = Collection(hv, *LATENCY, "--function", "recurse", "--paused", "-p", target.pid)
    collection.ctl("mark", "go")
    collection.ctl("resume")
    collection.functions_so_far()
    wait_for(lambda: rows_of(collection.result), "calls")
    result = collection.stop()
    assert target.poll() is None and rows_of(result)["recurse"]["p50_s"] >= 0.001


def test_a_function_that_was_inlined_is_refused_with_its_hosts(hv):
    assert "it was inlined into tiny" in record(hv, "tiny", 1, "folded", status=2).finished.stderr


@machine.needs("ptrace")
def test_ptrace_mode_names_the_way_that_it_has(hv, workloads):
    arguments = (*LATENCY, "--mode", "ptrace", "--function", "handle", "--", workloads.build("requests.c"), "handle", 1)
    assert "hotview_begin()" in hv.record(*arguments, status=125).finished.stderr


@machine.needs("timer")
def test_a_trigger_can_end_with_its_call_and_leave_other_threads_out(hv, workloads):
    trigger = ("--resume-at", "rehash", "--until-return")
    result = hv.record(*trigger, "--", workloads.build("requests.c"), "beside", 60)
    rows = result.functions()
    assert rows["rehash"]["total_pct"] >= result.at_least(95) and "bystander" not in rows
    assert result.sample_count() >= 40


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--function", "f"], "Add --analysis latency"),
        ([*LATENCY, "--function", "f", "--resume-at", "g"], "needs all the breakpoints"),
        (["--until-return"], "goes with --resume-at"),
    ],
)
def test_options_that_do_not_go_together_are_refused(hv, options, cause):
    assert cause in hv.record(*options, "--", "true", status=2).finished.stderr
