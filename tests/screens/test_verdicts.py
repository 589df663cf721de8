"""The verdict at the head of the Summary view, for faults that a test cannot bring about."""

import pytest

from support.made_result import MS, MadeResult

TRIAGE = 4


def watched(hv, stack, stolen_ms=0, faults=0, growth=0, age_s=0):
    """Three seconds on one CPU, with so much stolen, so many pages read and so many bytes kept in each."""
    made = MadeResult(analysis=TRIAGE)
    for second in range(4):
        if second:
            made.run(stack, 1000)
        machine = [second * 1000 * MS, second * stolen_ms * MS, "", 0]
        memory = [10**6 + second * growth, 10**9, 10**8, False, second * faults]
        made.add("health", made.now, 0, 0, 0, 0, 0, *machine, *memory, 0, 0, age_s * 1000 * MS)
    return made.save(hv.folder / "watched.hv")


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "stack, counts, verdict",
    [
        ("main;serve", {"stolen_ms": 100, "faults": 50}, "It is busy computing, on 1.0 CPUs."),
        ("main;serve", {"stolen_ms": 1000}, "The hypervisor takes 50% of the time"),
        ("main;serve", {"faults": 400}, "It waits for pages from the disk 400 times a second."),
        ("main;serve", {"growth": 10**7, "age_s": 3600}, "Its memory grows by 9.5 MB a second. At that rate"),
        ("main;serve", {"growth": 10**7}, "Its memory grows by 9.5 MB a second. At that rate"),
        ("main;serve", {"growth": 10**7, "age_s": 8}, "It is busy computing, on 1.0 CPUs."),
        ("main;serve;libc.so.6!sched_yield", {}, "100% of that goes to spinning"),
        ("main;serve;runtime.gcBgMarkWorker", {}, "100% of that goes to garbage collection"),
    ],
)
def test_the_summary_opens_with_the_verdict(screen, hv, stack, counts, verdict):
    dump = screen("view", watched(hv, stack, **counts)).wait_for("Verdict")
    assert verdict in dump.text.splitlines()[dump.row("Verdict") + 1]
