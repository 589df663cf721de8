"""In ptrace mode, work that comes in short turns is charged to itself, not to the calls between."""

import os
import signal
import time

import pytest

from support import bounds, machine
from support.collection import Collection

pytestmark = machine.needs("ptrace")


def record(hv, *arguments, **options):
    program = hv.workloads.build("turns.c")
    return hv.record("--mode", "ptrace", "-F", 997, "--", program, *arguments, **options)


@pytest.mark.parametrize("under", [(), ("taskset", "-c", min(os.sched_getaffinity(0)))], ids=["free", "one-cpu"])
def test_a_thread_that_waits_for_the_cpu_is_not_sampled_where_it_waits(hv, under):
    result = record(hv, "relay", 300, under=under)
    assert result.share("compute") >= result.at_least(92)


def test_threads_shorter_than_a_period_get_their_share(hv):
    result = record(hv, "threads", 1200)
    ratio = result.share("brief") / result.share("lasting")
    assert ratio in bounds.ratio((0.95, 1.1), result.effective_samples())


def test_a_program_that_soon_becomes_another_has_whole_stacks(hv):
    result = record(hv, "exec", 250)
    assert 100 - result.share("[truncated]") >= result.at_least(99.8)
    assert result.share("main", "compute") > 30


def test_time_that_slips_into_the_next_system_call_is_warned_of(hv):
    """From another CPU an interrupt arrives too late for a microsecond of work. A switch does not."""
    cpus = sorted(os.sched_getaffinity(0))
    machine.skip_without(len(cpus) > 1, "a second CPU")
    program = hv.workloads.build("turns.c")
    for cpu, slips in (cpus[1], True), (cpus[0], False):
        command = ["taskset", "-c", cpu, program, "calls", 1500]
        result = hv.record("--mode", "ptrace", "-F", 997, "--", *command, under=("taskset", "-c", cpus[0]))
        assert ("of the samples are in system calls" in result.warnings()) == slips


def test_one_that_wakes_among_thousands_of_sleepers_is_found(hv):
    target = hv.spawn(hv.workloads.build("crowd.c", "-pthread"), 2000, "late")
    target.stdout.readline()
    collection = Collection(hv, "--mode", "ptrace", "-p", target.pid)
    # By then the first round of looks is over, and a turn for each thread would take ten seconds.
    time.sleep(1)
    target.send_signal(signal.SIGUSR1)
    result = collection.finish()
    assert hv.finish(target).returncode == 0
    assert result.share("work") > 90
    assert result.report()["sampled_s"] > 0.7
