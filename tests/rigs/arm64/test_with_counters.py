"""The machine with a PMU: hardware mode, and aarch64 itself."""

import pytest

from e2e.test_doctor import doctor
from e2e.test_hardware import *  # The same tests as on a real PMU.
from rigs.arm64.guest import PAC, as_user

pytestmark = pytest.mark.xdist_group("counters")


def test_doctor_finds_the_pmu(hv):
    answer = doctor(hv)
    assert answer["selected"] == "hardware"
    assert answer["fact"]["pmu"].startswith("armv8_")
    assert answer["fact"]["counters"] == "7 at once"


def test_a_user_gets_hardware_mode_at_paranoid_2(hv, split):
    hv.sysctl("perf_event_paranoid", 2)
    check_split(hv.record("--", split, 0.6, under=as_user(1000)), "hardware")


def test_a_user_gets_ptrace_mode_at_paranoid_3_and_the_sysctl_is_named(hv, split):
    result = hv.record("--", split, 1.2, under=as_user(1000))
    check_split(result, "ptrace")
    assert "kernel.perf_event_paranoid" in result.finished.stderr
    hardware = doctor(hv, under=as_user(1000))["modes"]["hardware"]
    assert hardware["remedy"].endswith("sudo sysctl kernel.perf_event_paranoid=2")


def test_cycles_stay_seconds_across_the_change_to_a_short_copy(hv, split):
    def record_counting_events(seconds, *flags):
        result = hv.next_result()
        recorder = hv.start("record", *flags, "-o", result.path, "--", split, seconds)
        counts = f"sleep 1; while [ -e /proc/{recorder.pid}/fd/0 ]; do "
        counts += f"ls -l /proc/{recorder.pid}/fd 2>&1 | grep -c perf_event; sleep 0.5; done"
        most = max(map(int, hv.machine.shell(counts).split()))
        result.finished = hv.finish(recorder)
        return result, most

    _, usual = record_counting_events(2, "--stack-size", "64K")
    result, later = record_counting_events(3.4)
    assert later > usual > 0
    check_split(result, "hardware")
    assert {stack[0] for stack in result.stacks("--time", "2.4-3.2")} == {"_start"}


def record_signed(hv, *options):
    result = hv.record(*options, "--check-unwinding", "--", hv.workloads.build("split.c", PAC), 0.3)
    assert result.share("_start", "__libc_start_main") >= result.at_least(99)
    assert result.share("main", "first", "heavy") >= result.at_least(74)
    return result


def test_ptrace_mode_unwinds_signed_return_addresses(hv):
    record_signed(hv, "--mode", "ptrace")


def test_hardware_mode_unwinds_them_too_and_the_vdso_which_has_no_unwind_data(hv):
    # The emulator notices the overflow of this counter at system calls, and so often in the vDSO.
    stacks = record_signed(hv).stacks("--event", "instructions")
    in_vdso = [stack for stack in stacks if "__kernel_clock_gettime" in stack]
    assert in_vdso and all(stack[0] == "_start" for stack in in_vdso)


def test_debians_own_code_gives_whole_stacks(hv):
    query = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000) " \
            "select count(distinct hex(i * i)) from n"
    result = hv.record("--check-unwinding", "-e", "cycles:u", "--", "sqlite3", ":memory:", query)
    report = result.report()
    assert 100 * report["truncated_samples"] / report["samples"] in result.around((0, 0.5))
    assert result.share("sqlite3_step") > 80


def test_raw_and_sysfs_events_find_the_hot_functions(hv):
    events = ["r11", "armv8_pmuv3/event=0x11/", "INST_RETIRED"]
    result = hv.record("-F", 499, "-e", ",".join(events), "--", hv.workloads.build("cpi.c"), 20)
    for event in events:
        functions = result.functions("--event", event)
        assert functions["stalling"]["self_pct"] + functions["flowing"]["self_pct"] > 80


def test_events_that_share_counters_are_scaled_and_it_is_said(hv, split):
    # Eight spellings of the cycle counter, on a PMU that has seven counters.
    events = ["cycles", *(f"r{'0' * zeros}11" for zeros in range(7))]
    result = hv.record("-F", 251, "-e", ",".join(events), "--", split, 0.6)
    report = result.report()
    assert any("counter" in warning for warning in report["warnings"])
    assert report["sampled_s"] == pytest.approx(float(result.finished.stdout), rel=0.1)


def test_throttling_is_said(hv, split):
    hv.sysctl("perf_event_max_sample_rate", 500)
    assert "-F 500" in hv.record("-F", 997, "--", split, status=125).finished.stderr
    report = hv.record("-e", "cycles/period=200000/", "--", split, 0.2).report()
    assert any("throttl" in warning for warning in report["warnings"])


def test_an_event_that_the_cpu_lacks_is_refused_by_name(hv, split):
    finished = hv.record("-e", "cycles,cache-misses", "--", split, status=125).finished
    assert "cannot sample the event cache-misses" in finished.stderr


def test_an_event_that_never_fires_is_said(hv, split):
    report = hv.record("-e", "cycles,stalled-cycles-frontend", "--", split, 0.2).report()
    assert any("stalled-cycles-frontend" in warning for warning in report["warnings"])
