"""-e with software events, and refusals that hold with or without counters."""

import json

import pytest

from support.hotview import DENSE


@pytest.mark.sanitized
def test_page_faults_go_to_the_functions_that_cause_them(hv):
    hv.require_mode("timer")
    result = hv.record(*DENSE, "-e", "Page_Faults,cpu-clock", "--", hv.workloads.build("events.c"))
    report = result.report()
    assert report["mode"] == "timer"
    assert [event["name"] for event in report["events"]] == ["page-faults", "cpu-clock"]
    faults = result.functions("--event", "page-faults")
    assert faults["touch_many"]["total_pct"] in result.around(75, "--event", "page-faults")
    assert faults["touch_few"]["total_pct"] in result.around(25, "--event", "page-faults")
    # About one run in a hundred has a single real fault in it.
    assert faults.get("compute", {"total_pct": 0})["total_pct"] < 0.5
    assert result.functions("--event", "cpu-clock")["compute"]["total_pct"] > 2


@pytest.mark.parametrize("options", [["--mode", "hardware"], ["-e", "cycles"], ["-e", "faults"]])
def test_what_was_asked_for_is_never_replaced_by_a_fallback(hv, options):
    under = hv.refusing("perf_event_open")
    answer = json.loads(hv.run("doctor", "--format", "json", under=under, status=None).stdout)
    why = answer["modes"]["timer" if "faults" in options else "hardware"]
    result = hv.record(*options, "--", "touch", "ran", under=under, status=125)
    assert why["cause"] in result.finished.stderr and why["remedy"] in result.finished.stderr
    assert not list(hv.folder.iterdir())


@pytest.mark.parametrize(
    "options, message",
    [
        (["-e", "cache-mises"], "Did you mean cache-misses?"),
        (["-e", "cycles", "--mode", "timer"], "timer mode cannot sample"),
    ],
)
def test_a_mistake_in_the_events_is_a_usage_error(hv, options, message):
    assert message in hv.record(*options, "--", "true", status=2).finished.stderr
