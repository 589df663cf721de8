"""The threading analysis of Python: its frames, its reasons, and who holds the GIL."""

import json
import re
import subprocess

import pytest

from support import runtimes
from support.collection import both_modes
from support.hotview import as_nobody
from support.workloads import SOURCES

python = runtimes.versions("python", "python", "/usr/bin/python3", unknown=["3.7"])


def record(hv, python, mode, *arguments, under=()):
    hv.require_mode(mode)
    (hv.folder / "gil.py").write_bytes((SOURCES / "gil.py").read_bytes())
    command = [python, *(["-X", "gil=1"] if is_free_threaded(python) else []), "gil.py", *arguments]
    result = hv.record("--mode", mode, "--analysis", "threading", "--", *command, under=under)
    return result, result.report("--view", "waits", "--limit", "1000")["rows"]


def is_free_threaded(python):
    return "free-threading" in subprocess.check_output([python, "-VV"], text=True)


def heaviest(rows, function):
    return max((row for row in rows if row["function"] == function), key=lambda row: row["wait_s"])


@both_modes
def test_each_way_to_wait_has_its_reason(hv, python, mode):
    result, rows = record(hv, python, mode, 0.7, "reasons", under=as_nobody())
    reasons = {
        "on_mutex": "lock",
        "on_reentrant": "lock",
        "on_queue": "condition",
        "on_simple_queue": "condition",
        "on_event": "condition",
        "on_thread": "child",
        "on_time": "sleep",
        "on_loop": "poll",
        "_worker": "condition",
    }
    assert {function: heaviest(rows, function)["reason"] for function in reasons} == reasons
    assert heaviest(rows, "on_queue")["idle"] and not heaviest(rows, "on_mutex")["idle"]
    assert not heaviest(rows, "on_mutex")["holder_function"]
    # The queue's library is loaded just before its wait.
    stacks = result.stacks("--event", "waits")
    assert "[truncated]" not in max((stack for stack in stacks if "on_simple_queue" in stack), key=stacks.get)


@both_modes
@pytest.mark.parametrize("user", ["self", "nobody"])
def test_waits_for_the_gil_agree_with_the_clock_and_name_the_holder(hv, python, mode, user):
    result, rows = record(hv, python, mode, 1, "other_hog", under=as_nobody() if user == "nobody" else ())
    clocks = json.loads(result.finished.stdout.splitlines()[0])
    for waiter, holder in ("hog", "other_hog"), ("other_hog", "hog"):
        row, clock = heaviest([row for row in rows if row["reason"] == "gil"], waiter), clocks[waiter]
        # Time in the queue for a CPU may be in this row or in another.
        assert 0.8 * (clock["waited"] - clock["queued"]) - 0.05 <= row["wait_s"] <= 1.1 * clock["waited"] + 0.05
        assert (row["holder_function"], row["holder_tid"]) == (holder, clocks[holder]["tid"])
        # While the thread that is to take it waits for a CPU, the GIL has no holder.
        assert (row["wait_s"] - clock["queued"] - clocks[holder]["queued"]) / 2 < row["holder_s"] <= row["wait_s"]
        assert not row["idle"]


@pytest.mark.sanitized
@both_modes
def test_a_holder_that_sleeps_is_named_in_the_finding_and_after_a_merge(hv, python, mode):
    result, rows = record(hv, python, mode, 0.8, "sleeps_holding")
    row = heaviest([row for row in rows if row["reason"] == "gil"], "hog")
    assert row["holder_function"] == "sleeps_holding"
    # On a busy machine the GIL may have no holder for most of the time.
    is_most = row["holder_s"] > 0.51 * sum(row["wait_s"] for row in rows if row["reason"] == "gil")
    finding = f"waiting for the GIL, ({'mostly held' if is_most else 'mostly held|held longest'}) in sleeps_holding"
    assert re.search(finding, json.dumps(result.report()["findings"]))
    merged = result.report(result.path, "--view", "waits")["rows"]
    twice = heaviest([row for row in merged if row["reason"] == "gil"], "hog")
    assert twice["holder_function"] == "sleeps_holding"
    assert twice["holder_s"] == pytest.approx(2 * row["holder_s"], abs=0.001)
