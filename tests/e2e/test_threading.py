"""The threading analysis, on a thread whose waits are known."""

import pytest

from support.hotview import as_nobody
from support.steering import Collection, both_modes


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
    # Without context switches, a busy machine hides many of the waits that are shorter than a look.
    assert (0.15 if mode == "timer" else 0) < totals["blink", "sleep"] <= blink_s + 0.1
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
