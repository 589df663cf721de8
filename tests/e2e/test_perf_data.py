"""What perf records here reads as perf report reads it, and is named only from the right build."""

import json
import os
import shutil
import subprocess

import pytest

from support import machine
from support.hotview import Result, wait_for
from support.screen import Screen
from support.symbolize import output, split_off_debug_info
from support.workloads import SOURCES, require

# Newer kernels refuse their own call chains to a user, and perf 6.1 does not try without them.
CHAINS = [] if os.geteuid() == 0 else ["--user-callchains"]
DWARF = ["--call-graph", "dwarf"]
PIPELINE = ["sh", "-c", "head -c 2000000 /dev/urandom | gzip | sha256sum"]


@pytest.fixture
def perf(hv):
    machine.need("timer")
    if hv.finish(hv.spawn(require("perf"), "stat", "-e", "cpu-clock:u", "true"), None).returncode:
        pytest.skip("perf does not work here")

    def run(*arguments, **options):
        return hv.finish(hv.spawn("perf", *arguments, **options)).stdout

    return run


def record(hv, perf, flags, *command, is_cached=False):
    """Without -N, perf copies the programs and the kernel's symbols to the test's ~/.debug."""
    result = Result(hv, hv.folder / "perf.data")
    events = [] if "-e" in flags else ["-e", "cpu-clock"]
    usual = ["record", "-q", "--no-bpf-event", "-F", "999", *CHAINS, *events, *([] if is_cached else ["-N"]), *flags]
    if "-o" in flags:
        with open(result.path, "wb") as file:
            perf(*usual, "--", *command, stdout=file)
    else:
        perf(*usual, "-o", result.path, "--", *command)
    return result


def modules_by_perf(perf):
    """For each event that has samples: each module's samples and weight."""
    listing = ["--stdio", "--no-children", "--no-group", "--no-inline", "-g", "none", "-t", "|"]
    events = []
    for line in perf("report", "-i", "perf.data", *listing, "--sort", "dso", "-F", "sample,period,dso").splitlines():
        if line.startswith("# Samples"):
            events.append({})
        elif "|" in line and not line.startswith("#"):
            samples, weight, module = (part.strip() for part in line.split("|"))
            events[-1][module.replace(".kallsyms", "")] = int(samples), int(weight)
    return [modules for modules in events if modules]


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param(DWARF, marks=pytest.mark.sanitized),
        ["-g", "--buildid-mmap", "-d", "--switch-events"],
        ["-z", *DWARF],
        ["-o", "-", "-g"],
        ["-e", "cpu-clock,page-faults"],
        ["-e", "{cpu-clock,page-faults}:S"],
    ],
    ids=" ".join,
)
def test_counts_and_shares_by_module_equal_perfs(hv, perf, flags):
    # Counters that are read in samples do not follow children.
    command = ["awk", "BEGIN { for (i = 0; i < 300000; i++) a[i] = i }"] if ":S" in flags[-1] else PIPELINE
    result = record(hv, perf, flags, *command)
    summary = result.report()
    assert summary["complete"] and summary["samples"] > 10
    names = [event["name"] for event in summary["events"] if event["samples"]]
    for name, expected in zip(names, modules_by_perf(perf), strict=True):
        rows = [row for row in result.report("--view", "modules", "--event", name)["rows"] if row["samples"]]
        assert {row["module"]: row["samples"] for row in rows} == {name: n for name, (n, _) in expected.items()}
        total = sum(weight for _, weight in expected.values())
        for row in rows:
            assert row["self_pct"] == pytest.approx(100 * expected[row["module"]][1] / total, abs=0.01)


@pytest.mark.parametrize(
    "flags, built",
    [(DWARF, []), (["-z", *DWARF], []), (["-g"], ["-O0", "-fno-omit-frame-pointer"])],
    ids=["copies", "compressed", "frame pointers"],
)
def test_stacks_show_the_known_split(hv, perf, flags, built):
    result = record(hv, perf, flags, hv.workloads.build("split.c", *built), "0.9")
    assert result.share("main", "first", "heavy") in result.around((74, 75))
    assert result.share("main", "second", "light") in result.around(25)


@pytest.mark.sanitized
def test_the_view_unwinds_on_two_threads_and_finds_the_same_stacks(hv, perf):
    """A compile has new code, truncated stacks, kernel frames and new processes."""
    record(hv, perf, [*DWARF, "-F", "4000", "-m", "8M"], "g++", "-fsyntax-only", SOURCES / "regex.cpp")
    view = Screen(hv, "view", "perf.data")
    view.wait_for("Self")
    view.press("w")
    view.click("folded")
    assert "Wrote " in view.press("Enter")
    view.finish()
    (written,) = hv.folder.glob("*.folded")
    alone = hv.run("export", "perf.data", "--format", "folded").stdout.splitlines()
    assert len(alone) > 300 and sorted(written.read_text().splitlines()) == sorted(alone)


def test_it_is_read_from_a_pipe_and_without_being_named(hv, perf):
    result = record(hv, perf, ["-o", "-", *DWARF], "sh", "-c", f"{hv.workloads.build('split.c')} 0.1 >/dev/null")
    writer = hv.spawn("cat", result.path)
    piped = json.loads(hv.run("report", "-", "--format", "json", stdin=writer.stdout).stdout)
    found = json.loads(hv.run("report", "--format", "json").stdout)
    assert piped["rows"] == found["rows"] and piped["rows"][0]["function"] == "heavy"
    assert "no recorded build id" in str(piped["notices"])


def test_a_rebuilt_program_names_nothing_until_the_recorded_build_is_found(hv, perf):
    original, program = hv.workloads.build("split.c"), hv.folder / "split"
    shutil.copy(original, program)
    result = record(hv, perf, DWARF, program, "0.1", is_cached=True)
    program.unlink()  # The copy in perf's cache is a hard link.
    shutil.copy(hv.workloads.build("split.c", "-O0", "-fno-omit-frame-pointer"), program)
    assert result.share("main", "first", "heavy") >= result.at_least(74)

    shutil.rmtree(hv.folder / ".debug")
    assert "heavy" not in result.functions()
    assert "another build than the one that was recorded" in result.warnings()

    (hv.folder / "copies/deep").mkdir(parents=True)
    shutil.copy(original, hv.folder / "copies/deep/renamed")
    stacks = result.stacks("--symbol-dir", "copies")
    assert sum(share for stack, share in stacks.items() if stack[-3:] == ("main", "first", "heavy")) >= result.at_least(74)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "splitter, built, flags, chain",
    [
        ("objcopy", ["-fuse-ld=lld", "-fno-asynchronous-unwind-tables"], DWARF, ("main", "outer", "middle", "innermost")),
        ("objcopy", ["-no-pie", "-fno-omit-frame-pointer"], ["-g"], ("main", "outer", "middle", "innermost")),
        ("eu-strip", ["-Wl,-z,noseparate-code"], DWARF, ("outer", "middle", "innermost")),
    ],
    ids=["debug_frame", "frame pointers", "eu-strip"],
)
def test_a_perf_data_file_is_named_from_the_debug_file_alone(hv, perf, splitter, built, flags, chain):
    whole, debug = hv.workloads.build("inlined.c", *built), hv.folder / "symbols/any name"
    program = split_off_debug_info(whole, hv.folder, debug)
    if splitter == "eu-strip":
        output(require(splitter), "-f", debug, "-o", program, whole)
    result = record(hv, perf, flags, program, "0.2")
    program.unlink()
    assert "outer" not in result.functions()
    stacks = result.stacks("--symbol-dir", "symbols")
    assert sum(share for stack, share in stacks.items() if stack[-len(chain) :] == chain) in result.around((70, 76))
    modules = result.report("--view", "trust", "--symbol-dir", "symbols")["rows"]
    problem = next(row["problem"] for row in modules if row.get("module") == "inlined")
    assert "only its debug file is here" in problem
    assert ("no unwind data" in problem) == ("-fno-asynchronous-unwind-tables" not in built)


def test_without_build_ids_a_program_that_has_changed_names_nothing(hv, perf):
    program = hv.folder / "split"
    shutil.copy(hv.workloads.build("split.c"), program)
    result = record(hv, perf, ["-B"], program, "0.1")
    assert "heavy" in result.functions()
    shutil.copy(hv.workloads.build("split.c", "-O0", "-fno-omit-frame-pointer"), program)
    assert "heavy" not in result.functions()
    assert "no build id was recorded" in result.warnings()


def test_the_running_kernel_names_its_functions(hv, perf):
    machine.need("kernel", "kernel symbols")
    result = record(hv, perf, ["-g"], "head", "-c", "30000000", "/dev/urandom")
    listing = perf("report", "-i", result.path, "--stdio", "--no-children", "-g", "none", "-F", "sample,sym", "-q")
    count, mode, name = listing.split()[:3]
    assert mode == "[k]"
    assert result.functions()[name.partition(".")[0]]["samples"] >= int(count)


def test_a_recording_whose_perf_was_killed_opens_and_says_so(hv, perf):
    path, program = hv.folder / "perf.data", hv.workloads.build("split.c")
    target = hv.spawn(program, "5")
    recorder = hv.spawn("perf", "record", "-o", path, "-N", "-e", "cpu-clock", *CHAINS, *DWARF, "-p", target.pid, stderr=subprocess.DEVNULL)
    wait_for(lambda: path.exists() and path.stat().st_size > 1_000_000, "perf's samples")
    recorder.kill()
    target.kill()
    report = Result(hv, path).report()
    assert not report["complete"] and "ended before it finished" in report["warnings"][0]
    assert report["rows"][0]["function"] in ("heavy", "light")
