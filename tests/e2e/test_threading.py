"""The threading analysis, on a thread whose waits are known."""

import os

import pytest

from support import bounds, machine
from support.hotview import as_nobody, stop_and_continue
from support.collection import Collection, both_modes

# The pace is 4 ms or quicker, but a busy machine holds some looks up.
SLOWEST_LOOK_S = 0.005


def waits(result):
    rows = result.report("--view", "waits")["rows"]
    totals = {}
    for row in rows:
        key = row["function"], row["reason"]
        totals[key] = totals.get(key, 0) + row["wait_s"]
    return rows, totals


@pytest.mark.sanitized
@pytest.mark.parametrize("user", ["own", "nobody"])
@both_modes
def test_waits_are_weighted_by_time_under_the_right_functions(hv, workloads, mode, user):
    hv.require_mode(mode)
    arguments = ["--mode", mode, "--analysis", "threading", "--", workloads.build("waiter.c")]
    result = hv.record(*arguments, under=as_nobody() if user == "nobody" else ())
    lock_s, nap_s, blink_s = map(float, result.finished.stdout.split())
    rows, totals = waits(result)
    # What the thread measured includes its waits for a CPU, which are rows of their own.
    assert min(lock_s, 1.2) - 0.1 <= totals["take_lock", "lock"] <= lock_s + 0.1
    assert 0.4 - 0.1 <= totals["nap", "sleep"] <= nap_s + 0.1
    assert 0.15 < totals["blink", "sleep"] <= blink_s + 0.1
    assert totals["main", "child"] == pytest.approx(nap_s + blink_s, abs=0.15)
    if mode == "timer":
        naps = [row["count"] for row in rows if (row["function"], row["reason"]) == ("blink", "sleep")]
        assert naps == [pytest.approx(300, rel=0.3)]
    assert ("idle_in_pool", "condition") in totals


@both_modes
def test_a_thread_that_sleeps_throughout_waits_for_the_collected_time_only(hv, mode):
    hv.require_mode(mode)
    target = hv.spawn("sleep", "60")
    timing = ["--resume-after", "0.3", "-d", "0.5"]
    collection = Collection(hv, "--mode", mode, "--analysis", "threading", *timing, "-p", target.pid)
    result = collection.finish()
    rows, _ = waits(result)
    report = result.report()
    assert rows[0]["reason"] == "sleep"
    assert rows[0]["wait_s"] == pytest.approx(report["elapsed_s"] - report["paused_s"], abs=0.05)


@both_modes
def test_waits_that_a_stop_has_broken_off_keep_their_reasons(hv, workloads, mode):
    hv.require_mode(mode)
    machine.need("attach")
    target = hv.spawn(workloads.build("timed_waits.c"))
    target.stdout.readline()
    stop_and_continue(target.pid)
    rows, _ = waits(hv.record("--mode", mode, "--analysis", "threading", "-d", 0.5, "-p", target.pid))
    assert {(row["function"], row["reason"], row["holder_tid"]) for row in rows if row["function"] != "main"} == {
        ("naps", "sleep", 0),
        ("watches", "poll", 0),
        ("queues", "lock", target.pid),
    }


@both_modes
def test_a_wait_counts_once_and_gets_a_holder_that_is_named_late(hv, workloads, mode):
    result = record_waits(hv, mode, workloads.build("late_holder.c"))
    (row,) = [row for row in waits(result)[0] if (row["function"], row["reason"]) == ("queues", "lock")]
    assert row["count"] == 1 and row["holder_tid"]
    counts = {row["holder_function"]: row["count"] for row in result.report("--view", "locks")["rows"]}
    assert counts["second"] == counts["third"] == 1


def record_waits(hv, mode, *command, user="nobody"):
    """Unprivileged, no stack is taken at a switch, so everything rests on the looks."""
    hv.require_mode(mode)
    arguments = ["--mode", mode, "--analysis", "threading", "--", *command]
    return hv.record(*arguments, under=as_nobody() if user == "nobody" else ())


@pytest.mark.parametrize(
    "user, mix",
    [("nobody", "3 a200 l4000"), ("own", "3 a200 l4000"), ("nobody", "3 a200 b1000 c5000 w100")],
)
@both_modes
def test_short_and_long_waits_each_keep_their_own_time(hv, workloads, mode, user, mix):
    result = record_waits(hv, mode, workloads.build("mixed_waits.c"), 1.2, *mix.split(), user=user)
    truth, queued = {}, {}
    for name, _, off_s, queued_s, _ in map(str.split, result.finished.stdout.splitlines()):
        # In ptrace mode all time in the queue for a CPU is a row of its own.
        truth[name] = float(off_s) - float(queued_s) * (mode == "ptrace")
        queued[name] = float(queued_s)
    # So are the tracer's holds, which the thread takes for sleep. They grow as it too lacks a CPU.
    queued_s = sum(queued.values())
    held_s = sum(row["wait_s"] for row in waits(result)[0] if row["reason"] == "cpu") - queued_s
    held_s = min(max(held_s, 0), queued_s / 4) * (mode == "ptrace")
    # With this warning, the time from a wake-up to a CPU may be in any row.
    if mode == "ptrace" or "woken threads lacked a CPU" not in result.warnings():
        queued = dict.fromkeys(queued, 0)
    rows = [row for row in waits(result)[0] if row["reason"] != "cpu"]
    found = {name: sum(row["wait_s"] for row in rows if row["function"] == name) for name in truth}
    whole_s = sum(truth.values())
    # Looks that come late favour some waits, so they count for less.
    looks = whole_s / SLOWEST_LOOK_S / (4 if "hotview was held up for" in result.warnings() else 1)
    looks = max(looks, bounds.FEWEST)
    for name in truth:
        least_s = truth[name] - queued[name]
        possible = 100 * least_s / whole_s, 100 * (least_s + sum(queued.values())) / whole_s
        assert 100 * found[name] / sum(found.values()) in bounds.share(possible, looks)
    assert 0.9 * (whole_s - held_s) <= sum(found.values()) <= 1.1 * whole_s


def record_with_own_pid(hv, mode, script, program):
    """The script finds hotview's pid in the file `pid`, and the program in $0."""
    hv.require_mode(mode)
    under = [*as_nobody(), "sh", "-c", 'echo $$ >pid; exec "$@"', "sh"]
    return hv.record("--mode", mode, "--analysis", "threading", "--", "sh", "-c", script, program, under=under)


# One thread takes the signal and then stops the others, so they go on for as long as it is held up.
STOP_HOTVIEW = """kill -STOP "$(cat pid)"
while grep -L stopped /proc/"$(cat pid)"/task/*/status | grep -q .; do :; done"""


def clocked_s(result):
    """The workload's whole time in its waits, and how much of that it was asleep or stopped."""
    lines = [line.split() for line in result.finished.stdout.splitlines()]
    off_s = sum(float(line[2]) for line in lines)
    return off_s, off_s - sum(float(line[3]) for line in lines)


def test_threads_that_end_before_any_look_keep_their_time(hv, workloads):
    """hotview is stopped for all their lives, and its tracer is not."""
    script = STOP_HOTVIEW + '; "$0" 0.2 4 a2000; kill -CONT "$(cat pid)"'
    result = record_with_own_pid(hv, "ptrace", script, workloads.build("mixed_waits.c"))
    _, totals = waits(result)
    assert totals["[no stack]", "unplaced"] >= 0.9 * clocked_s(result)[1]
    assert "could not be placed" in result.warnings()


@pytest.mark.parametrize("mix", ["16 a200 b1000", "8 a20 b100"])
@both_modes
def test_no_time_is_lost_among_many_threads_with_short_waits(hv, workloads, mode, mix):
    result = record_waits(hv, mode, workloads.build("mixed_waits.c"), 0.7, *mix.split())
    found_s = sum(row["wait_s"] for row in waits(result)[0] if row["function"] != "main")
    # The threads also lack a CPU between the calls that they time.
    assert 0.95 * clocked_s(result)[0] <= found_s <= int(mix.split()[0]) * result.report()["elapsed_s"]


def test_time_in_the_queue_before_an_exec_is_counted_once(hv, workloads):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    script = '"$0" 0.6 3 w1000 & while kill -0 $! 2>&-; do :; done; exec cat /proc/self/schedstat'
    result = record_waits(hv, "ptrace", *one_cpu, "sh", "-c", script, workloads.build("mixed_waits.c"))
    queued_s = int(result.finished.stdout.split()[1]) / 1e9
    rows = result.report("--view", "waits", "--process", "cat")["rows"]
    assert sum(row["wait_s"] for row in rows) < queued_s / 2


def test_late_looks_are_warned_of(hv, workloads):
    script = '"$0" 1 2 a200 & sleep 0.4; kill -STOP "$(cat pid)"; sleep 0.3; kill -CONT "$(cat pid)"; wait'
    result = record_with_own_pid(hv, "ptrace", script, workloads.build("mixed_waits.c"))
    assert "hotview was held up for" in result.warnings()


def test_waits_for_a_disk_are_placed(hv, workloads):
    result = record_waits(hv, "timer", workloads.build("mixed_waits.c"), 1, 2, "f0", "a500")
    rows, totals = waits(result)
    unplaced_s = sum(row["wait_s"] for row in rows if row["reason"] in ("unplaced", "other"))
    assert unplaced_s < 0.1 * (totals["sleep_a", "sleep"] + totals.get(("sync_file", "io"), 0))


def test_waits_that_end_while_hotview_is_stopped_are_called_unplaced(hv, workloads):
    script = STOP_HOTVIEW + '; "$0" 0.3 1 a2000; kill -CONT "$(cat pid)"'
    result = record_with_own_pid(hv, "timer", script, workloads.build("mixed_waits.c"))
    slept_s = float(result.finished.stdout.split()[2])
    _, totals = waits(result)
    assert totals["[no stack]", "unplaced"] >= 0.9 * slept_s
    assert "could not be placed" in result.warnings()


@pytest.mark.needs("x86-64")
def test_a_woken_thread_that_lacks_a_cpu_stays_in_the_call_that_it_slept_in(hv, workloads):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    result = record_waits(hv, "timer", *one_cpu, workloads.build("mixed_waits.c"), 1, 4, "w1000", "a200", "b600")
    truth_s = float(result.finished.stdout.splitlines()[1].split()[2])
    # By their lengths alone, the first sleep's waits for a CPU would nearly double the second's time.
    assert waits(result)[1]["sleep_b", "sleep"] < 1.5 * truth_s


def test_time_that_woken_threads_lack_a_cpu_is_warned_of(hv, workloads):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    result = record_waits(hv, "timer", *one_cpu, workloads.build("mixed_waits.c"), 0.7, 12, "a100", "w500")
    # Where hotview lacks one too, its looks miss the waits altogether.
    assert "woken threads lacked a CPU" in result.warnings() or "could not be placed" in result.warnings()


FRAME_POINTERS = ["-fno-omit-frame-pointer", "-fno-stack-clash-protection"]


@pytest.mark.sanitized
@pytest.mark.needs("x86-64")
@pytest.mark.parametrize(
    "mode, compiler, level", [("timer", "gcc", "-O0"), ("ptrace", "gcc", "-O2"), ("timer", "clang", "-O2")]
)
def test_a_sleeper_with_frame_pointers_has_its_real_callers(hv, workloads, mode, compiler, level):
    program = workloads.build("framed_waits.c", level, *FRAME_POINTERS, compiler=compiler)
    result = record_waits(hv, mode, program)
    for function in ("large_frame", "in_a_switch"):
        stacks = [stack for stack in result.stacks("--event", "waits") if function in stack]
        callers = {stack[: stack.index(function)][-2:] for stack in stacks if "nanosleep" in stack[-1]}
        assert callers == {("main", "real_caller")}


@pytest.mark.needs("x86-64")
def test_a_sleeper_whose_frame_varies_is_truncated_and_counted(hv, workloads):
    result = record_waits(hv, "ptrace", workloads.build("framed_waits.c", *FRAME_POINTERS), "varying")
    stacks = [stack for stack in result.stacks("--event", "waits") if "varying_frame" in stack]
    if "[truncated]" not in stacks[0]:
        # This C library saves the frame pointer on the way to sleep.
        assert {stack[stack.index("varying_frame") - 1] for stack in stacks} == {"real_caller"}
        return
    assert {stack[:2] for stack in stacks} == {("[truncated]", "varying_frame")}
    assert result.report()["truncated_wait_s"] > 0.2
    assert "of waits' stacks are truncated, the longest at varying_frame" in result.warnings()
