"""Reading Windows' .etl files."""

import gzip
import os
import zipfile

import pytest

from support import machine, pdb_files
from support.hotview import Result
from support.made_etl import APP, END, KERNEL, NTDLL, PID, START, STILL_THERE, TID, MadeTrace, busy_trace

ROOT = NTDLL + 0x3010
IN_APP = ("ntdll.dll+0x3000", "app.exe+0x2000", "app.exe+0x1000")
SHOP = """namespace shop {
__declspec(dllexport) int total(int count, volatile int *prices) {
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += prices[i];
    return sum;
}
__declspec(dllexport) void pay(volatile int *due) { *due = 0; }
}
"""


def opened(hv, data, name="trace.etl"):
    (hv.folder / name).write_bytes(data.bytes() if isinstance(data, MadeTrace) else data)
    return Result(hv, hv.folder / name)


def stacks(result, *filters):
    return {tuple(name.removesuffix("_[k]") for name in stack): share for stack, share in result.stacks(*filters).items()}


@pytest.mark.sanitized
def test_every_form_of_a_trace_gives_the_same_stacks(hv):
    plain = busy_trace().bytes()
    with zipfile.ZipFile(hv.folder / "a trace.etl.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("LogFile.txt", "log" * 300)
        archive.writestr("größe.ETL", plain)
    forms = [opened(hv, plain), opened(hv, busy_trace().bytes(compresses=True), "packed"), Result(hv, "a trace.etl.zip")]
    forms += [opened(hv, gzip.compress(plain), "z.gz"), opened(hv, busy_trace(listed=STILL_THERE), "ring.etl")]
    for result in forms:
        assert stacks(result) == {IN_APP: 75, (*IN_APP, "ntoskrnl.exe+0x2000"): 25}
    report = forms[0].report("--view", "processes")
    assert report["complete"] and report["rate_hz"] == 1000 and not report["truncated_samples"]
    assert [(row["process"], row["pid"], row["command"]) for row in report["rows"]] == [("app.exe", PID, "app.exe --größe 😀")]
    with open(forms[0].path) as file:
        assert "40 samples" in hv.run("report", "-", stdin=file).stdout


@pytest.mark.sanitized
def test_switches_become_waits_with_their_reasons_and_stacks(hv):
    made = busy_trace()
    made.switch(150, TID, 0, state=1)
    made.switch(170, 0, TID)
    rows = opened(hv, made).report("--view", "waits")["rows"]
    assert [(row["reason"], row["wait_s"]) for row in rows] == [("sleep", 0.1), ("cpu", 0.02)]
    assert rows[0]["function"] == "app.exe+0x5000"


def test_a_key_means_its_next_definition_and_a_late_user_stack_serves_all_before_it(hv):
    made = MadeTrace()
    for at, address in (1, APP + 0x1000), (3, APP + 0x2000):
        made.sample(at, address)
        made.stack(at, key=9)
        made.define(at + 1, 9, address, ROOT)
    made.sample(5, KERNEL + 0x1000, KERNEL + 0x2010)
    made.sample(6, KERNEL + 0x3000, KERNEL + 0x2010)
    made.stack(6, APP + 0x4010, ROOT, later=5000)
    below = ("ntdll.dll+0x3000", "app.exe+0x4000", "ntoskrnl.exe+0x2000")
    expected = [(below[0], "app.exe+0x1000"), (below[0], "app.exe+0x2000"), (*below, "ntoskrnl.exe+0x1000"), (*below, "ntoskrnl.exe+0x3000")]
    assert stacks(opened(hv, made)) == dict.fromkeys(expected, 25)


def test_ids_and_addresses_that_are_used_again_belong_to_their_new_owners(hv):
    made = MadeTrace()
    made.sample(1, APP + 0x1000, ROOT)
    made.image(2, APP, r"\Windows\other.dll", opcode=10)
    made.sample(3, APP + 0x1000, ROOT)
    made.thread(4, END, PID, TID)
    made.process(4, END, PID, "app.exe", status=3)
    made.process(5, START, PID, "next.exe")
    made.thread(5, START, PID, TID, "wörker")
    made.sample(6, 0x5008, 0x6000)
    made.method(9, 0x5000, 16, "Shop", "Pay")
    result = opened(hv, made)
    assert {stack[-1] for stack in stacks(result, "--process", "app.exe")} == {"app.exe+0x1000", "other.dll+0x1000"}
    assert [stack[0::2] for stack in stacks(result, "--thread", "wörker")] == [("[truncated]", "Shop.Pay")]


def test_a_file_of_windows_is_one_module_with_or_without_its_volume(hv):
    made = busy_trace()
    made.image(20.5, NTDLL, r"\Device\HarddiskVolume2\Windows\System32\ntdll.dll", opcode=10)
    assert opened(hv, made).functions()["ntdll.dll+0x3000"]["total_pct"] == 100


def test_a_counter_is_an_event_weighed_by_its_interval(hv):
    made = busy_trace()
    made.interval(0, 10, 65536, "CacheMisses")
    made.sample(7.5, APP + 0x7000, ROOT, source=10)
    assert hv.run("export", opened(hv, made).path, "--format", "folded", "--event", "CacheMisses").stdout.endswith("app.exe+0x7000 65536\n")


@pytest.mark.sanitized
def test_what_is_lost_cut_or_not_read_is_said(hv):
    assert "lost 12 events" in opened(hv, busy_trace(lost_events=12)).warnings()
    cut = opened(hv, busy_trace().bytes()[:-100])
    assert not cut.report()["complete"] and "cut short" in cut.warnings() and cut.sample_count() == 20
    for made, cause in (MadeTrace(), "wpr -start CPU"), (busy_trace(pointer_size=4), "32-bit Windows"):
        assert cause in hv.run("report", opened(hv, made).path, status=1).stderr


@pytest.mark.sanitized
def test_a_pdb_gives_names_and_lines_only_to_its_own_build(hv):
    library = pdb_files.build_library(hv.folder, SHOP)
    places = pdb_files.places(library, 1)
    result, folder = pdb_files.trace_of(hv, library, places), ("--symbol-dir", hv.folder)
    assert "Name the folder of shop.pdb with --symbol-dir" in hv.run("report", result.path).stdout
    assert set(result.functions(*folder)) == {"shop::total", "shop::pay"}
    rows = result.report("--view", "lines", "--function", "shop::total", *folder)["rows"]
    lines = [line for name, line in places.values() if "total" in name]
    assert {row["line"]: round(row["self_s"] * 1000) for row in rows if row["self_s"]} == {line: lines.count(line) for line in lines}
    other = pdb_files.trace_of(hv, library, places, ("shop.pdb", "0" * 32))
    assert "of another build" in other.warnings(*folder) and "shop::pay" not in other.functions(*folder)


def test_a_trace_that_perfview_recorded(hv):
    """ETL_SAMPLE names net.4.5.2.x64.etl.zip, from the tests of Microsoft's PerfView."""
    machine.skip_without(os.environ.get("ETL_SAMPLE"), "a real trace, in ETL_SAMPLE")
    result = Result(hv, os.environ["ETL_SAMPLE"])
    assert result.report()["complete"] and result.sample_count() == 6215
    assert result.functions("--process", 3676)["Test.Program.Main"]["total_pct"] > 85
