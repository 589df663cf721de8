"""The events that are opened on each CPU, with their encodings, give back the split that was played.

A rate is for two cycles a nanosecond. Each pair is for heavy(), which waits for memory, and for
light(), which mispredicts. The encodings are typed from perf's tables, not shared with the product.
"""

import shutil

import pytest

from rigs.x86.models import ATOM, SLOTS, identify
from rigs.x86.played import BRANCH_MISSES, CACHE_MISSES, CYCLES, HARDWARE, INSTRUCTIONS, RAW, bits, span

pytestmark = pytest.mark.sanitized

PARTS = "retiring", "bad_speculation", "front_end", "back_end"
HEAVY, LIGHT = (10, 5, 5, 80), (30, 45, 15, 10)
ARM = 8
CLOCK_HZ = 700

STALLS = {0x40004A3: (1.4, 0.4), 0x140014A3: (1.2, 0.1), 0x2A6: (0.18, 0.3), 0x4A6: (0.2, 1)}
TEN_SLOTS = {0x1A4: (10, 10), 0x2C2: (1, 3)}
RATES = {
    # The other thread runs for half of the time, which leaves 6 of the 8 slots.
    "skylake": {0x23C: (0.05, 0.05), 0x13C: (0.1, 0.1), 0x2C2: (0.6, 1.8), 0x19C: (0.3, 0.9),
                0x10E: (0.75, 3.6), 0x10D: (0.05, 0.3), 0x40A6: (0.001, 0.001), **STALLS},
    "ice-lake": {**TEN_SLOTS, 0x19C: (0.6, 2.5), 0x100D: (0.1, 1), 0x2A4: (7.9, 0.25),
                 0x104010D: (0.02, 0.15), 0x20040A6: (0.001, 0.001), **STALLS},
    "sapphire-rapids": {**TEN_SLOTS, 0x19C: (0.6, 2.5), 0x10AD: (0.1, 1), 0x2A4: (8, 1), 0x10A4: (6, 0.2)},
    "zen4": {0xC1: (1, 3), 0x7AA: (1.5, 7.5), 0x1000001A0: (0.5, 1.5), 0x100001EA0: (8, 1),
             0x1000060A0: (0.001, 0.001), 0x2D6: (1.6, 0.5), 0xA2D6: (1.2, 0.1)},
}  # fmt: skip
SMALL_CORE = {0xC2: (1, 3), 0x73: (0.5, 4.5), 0x71: (0.5, 1.5), 0x74: (8, 1)}
GENERIC = {CYCLES: (2, 2), INSTRUCTIONS: (0.5, 2), BRANCH_MISSES: (0.0005, 0.08), CACHE_MISSES: (0.015, 0.0002)}


@pytest.fixture
def split(hv):
    return hv.workloads.build("split.c", "-no-pie")


def set_rates(machine, split, type, rates):
    """Any other event of the type counts nothing."""
    machine.rule(type=type, rate=0)
    for config, (heavy, light) in rates.items():
        config = bits(0xFFFFFFFF, config) if type == HARDWARE else config
        machine.rule(type=type, config=config, rate=light)
        machine.rule(type=type, config=config, at=span(split, "heavy"), rate=heavy)


def analyse(machine, split, *under):
    set_rates(machine, split, HARDWARE, GENERIC)
    # Unlike a counter, a clock loses the ticks for which the host holds it up, and a faster one loses
    # more. So all tick alike, and slowly.
    machine.rule(frequency=CLOCK_HZ)
    # With whole copies, a slow hotview finds its rings crowded and keeps too few samples for the bounds.
    flags = "--analysis", "microarchitecture", "-F", CLOCK_HZ, "--stack-size", "2k"
    result = machine.record(*flags, "--", *under, split, 1.6)
    report = result.report("--view", "microarchitecture")
    return report, {row["function"]: row for row in report["rows"]}


def check_split(rows):
    assert [rows["heavy"][f"{part}_pct"] for part in PARTS] == pytest.approx(HEAVY, abs=6)
    assert [rows["light"][f"{part}_pct"] for part in PARTS] == pytest.approx(LIGHT, abs=6)
    assert rows["light"]["bottleneck"] == "bad_speculation"


@pytest.mark.parametrize("model", RATES)
def test_each_function_has_its_own_split(play, split, model):
    machine = play(model)
    machine.replace("/sys/devices/system/cpu/smt/active", "1\n")
    set_rates(machine, split, RAW, RATES[model])
    report, rows = analyse(machine, split)
    check_split(rows)
    assert rows["heavy"]["bottleneck"] == "memory"
    assert rows["heavy"]["memory_pct"] == pytest.approx(60, abs=6)
    assert (rows["heavy"]["cpi"], rows["heavy"]["cache_mpki"]) == pytest.approx((4, 30), rel=0.15)
    assert (rows["light"]["cpi"], rows["light"]["branch_mpki"]) == pytest.approx((1, 40), rel=0.15)
    raw = {event.config for event in machine.opened() if event.type == RAW}
    assert raw == set(RATES[model]) and SLOTS not in raw


@pytest.mark.parametrize("cpu", (0, 1))
def test_a_hybrid_cpu_is_split_by_the_events_of_the_core_that_ran(play, split, cpu):
    machine = play("alder-lake")
    set_rates(machine, split, RAW, RATES["sapphire-rapids"])
    set_rates(machine, split, ATOM, SMALL_CORE)
    report, rows = analyse(machine, split, "taskset", "-c", cpu)
    check_split(rows)
    assert rows["heavy"]["bottleneck"] == ("back_end" if cpu else "memory")
    assert not any("counted on only" in warning for warning in report["warnings"])


def test_arm_is_split_by_the_events_and_the_width_that_its_pmu_lists(play, split):
    machine = play("ice-lake")
    shutil.rmtree(machine.folder / "pmus" / "cpu")
    identify(machine, "", 0, 0, "")
    codes = dict(op_retired=0x3A, op_spec=0x3B, stall_slot_backend=0x3D, stall_slot_frontend=0x3E, stall_slot=0x3F)
    machine.add_pmu("armv8_pmuv3_0", ARM, cpus=f"0-{machine.cpus - 1}", caps={"slots": "0x00000005"},
                    format={"event": "config:0-15"},
                    events={name: f"event={code:#06x}" for name, code in codes.items()})  # fmt: skip
    set_rates(machine, split, ARM, {0x3A: (1, 3), 0x3B: (1.5, 7.5), 0x3D: (8, 1), 0x3E: (0.5, 1.5), 0x3F: (8.5, 2.5)})
    check_split(analyse(machine, split)[1])


def test_events_that_a_hypervisor_keeps_at_zero_give_no_split(play, split):
    machine = play("sapphire-rapids")
    set_rates(machine, split, RAW, {0x2C2: (1, 3), 0x19C: (1, 1), 0x2A4: (1, 1)})
    report, rows = analyse(machine, split)
    assert "topdown.slots_p has no samples" in report["limits"]
    assert rows["heavy"]["retiring_pct"] is None
    assert rows["heavy"]["advice"].startswith("A guess, from its misses. It waits for memory.")
