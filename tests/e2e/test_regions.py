"""Every way to fence a region, on a program with start-up, region and tear-down phases."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.hotview import DENSE, PROJECT, as_nobody, needs_root, process_state, wait_for
from support.collection import Collection, both_modes, tell

ITT = Path(os.environ.get("ITT_PREFIX", PROJECT / "build" / "ittapi"))
MARKERS = ["--resume-at", "region_begins", "--pause-at", "region_ends"]


def check_region(result, region_s, *filters, purity=99, caught=90):
    """The percentages are the truth: what is not in the region is in the fence's own calls."""
    region = result.functions(*filters)["region"]
    assert region["total_pct"] >= result.at_least(purity, *filters)
    assert 100 * region["total_s"] / float(region_s) >= result.at_least(caught, *filters)


def check_fenced(result, region_s):
    check_region(result, region_s)
    assert not {"start_up", "tear_down"} & set(result.functions())
    report = result.report()
    assert report["paused_s"] >= 0.1
    assert report["cpu_s"] == pytest.approx(float(region_s), rel=0.15)


@pytest.fixture
def phases(workloads):
    return workloads.build("phases.c")


@pytest.fixture
def itt_phases(workloads):
    library = ITT / "lib" / "libittnotify.a"
    if not library.exists():
        pytest.skip(f"Intel's ittapi-static is not in {ITT}; `make ittapi` fetches it")
    return workloads.build("phases.c", "-DWITH_ITT", f"-I{ITT}/include", str(library))


@pytest.mark.sanitized
def test_empty_marker_functions_fence_every_round_without_privilege(hv, phases):
    hv.require_mode("timer")
    result = hv.record(*DENSE, "--mode", "timer", *MARKERS, "--", phases, "markers", under=as_nobody())
    check_fenced(result, result.finished.stdout)


def test_markers_fence_an_attached_program(hv, phases):
    hv.require_mode("timer")
    environment = {**hv.environment, "WAIT_FIRST": "1"}
    target = hv.spawn(phases, "markers", env=environment, stdin=subprocess.PIPE)
    collection = Collection(hv, *DENSE, "--mode", "timer", *MARKERS, "-p", target.pid)
    region_s = hv.finish(target, input="\n").stdout
    check_fenced(collection.finish(), region_s)


@pytest.mark.parametrize("wrapper", [[], ["env"]], ids=["direct", "through-exec"])
def test_a_marker_is_caught_straight_after_its_library_loads(hv, workloads, phases, wrapper):
    hv.require_mode("timer")
    library = workloads.build("phase_markers.c", "-shared", "-fPIC")
    fences = ["--resume-at", "library_begins", "--pause-at", "library_ends"]
    result = hv.record(*DENSE, "--mode", "timer", *fences, "--", *wrapper, phases, "library", library)
    check_fenced(result, result.finished.stdout)
    assert "--resume-at" not in result.warnings()


def test_in_ptrace_mode_functions_in_sampled_stacks_fence_and_it_says_so(hv, phases):
    fences = ["--resume-at", "region", "--pause-at", "outside"]
    result = hv.record(*DENSE, "--mode", "ptrace", *fences, "--", phases, "markers")
    check_region(result, result.finished.stdout, purity=93, caught=90)
    assert "appears in a sampled stack" in result.finished.stderr


@pytest.mark.sanitized
@both_modes
def test_an_unknown_function_lists_near_matches_and_the_run_says_it_never_resumed(hv, phases, mode):
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--resume-at", "region_begin", "--", phases, "ask",
                       input="\n" * 4, status=2)
    report = result.report()
    assert report["samples"] == 0 and any("never resumed" in text for text in report["warnings"])
    assert "no function 'region_begin'" in result.finished.stderr
    assert "region_begins" in result.finished.stderr


@pytest.mark.parametrize("asking", [["--pause-at"], ["--analysis", "latency", "--function"]], ids=" ".join)
def test_no_sample_waits_while_near_matches_are_looked_for(hv, workloads, asking):
    hv.require_mode("timer")
    target = hv.spawn(workloads.build("many_names.c"))
    collection = Collection(hv, "--stack-size", "64K", *asking, "compote", "-p", target.pid)
    assert any("Near matches: compute" in line for line in collection.process.stderr)
    collection.ctl("stop")
    report = collection.finish(status=2).report()
    assert report["lost_samples"] < report["samples"] / 4


def test_an_ambiguous_function_is_refused_and_its_full_name_works(hv, workloads):
    hv.require_mode("timer")
    program = workloads.build("overloads.cpp")
    said = hv.run("record", "--resume-at", "draw", "--", program, status=2).stderr
    assert "'shapes::draw(int)'" in said and "'shapes::draw(double)'" in said
    result = hv.record("--resume-at", "shapes::draw(double)", "--", program)
    assert result.report()["sampled_s"] == pytest.approx(0.1, abs=0.03)


@pytest.mark.sanitized
@both_modes
def test_ctl_fences_and_marks_an_attached_program(hv, phases, mode):
    hv.require_mode(mode)
    target = hv.spawn(phases, "ask", stdin=subprocess.PIPE)
    collection = Collection(hv, *DENSE, "--mode", mode, "--paused", "-p", target.pid)
    for verb, state in [("Resume", "collecting"), ("pause", "paused")] * 2:
        target.stdout.readline()
        collection.ctl(verb)
        collection.ctl("mark", "now", state)
        assert collection.ctl("status").startswith(state)
        tell(target)
    region_s = hv.finish(target).stdout
    result = collection.finish()
    check_fenced(result, region_s)
    check_region(result, region_s, "--time", "now collecting")
    assert "no collection is writing" in hv.run("ctl", result.path, "pause", status=1).stderr


def test_ctl_can_follow_the_start_at_once(hv):
    script = '"$0" record -o run.hv -- sleep 60 & "$0" ctl run.hv pause && "$0" ctl run.hv stop'
    hv.finish(hv.spawn("sh", "-c", script, hv.program))
    assert "paused" in hv.run("report", "run.hv").stdout


def test_a_held_program_that_is_never_continued_never_runs(hv):
    for _ in range(5):
        hv.record("--hold", "-d", "10ms", "--", "touch", "ran")
    assert not (hv.folder / "ran").exists()


def test_after_ctl_stop_the_result_is_complete(hv):
    collection = Collection(hv, "--", "sleep", "60")
    collection.ctl("stop")
    assert collection.result.report()["complete"]
    collection.finish()


@needs_root
def test_only_the_same_user_or_root_can_control_a_run(hv):
    own = Collection(hv, "--", "sleep", "60")
    refused = hv.run("ctl", own.result.path, "stop", under=as_nobody(), status=1)
    assert "only the user who started it" in refused.stderr
    assert own.ctl("status").startswith("collecting")
    Collection(hv, "--", "sleep", "60", under=as_nobody()).stop()


@both_modes
def test_perfs_control_protocol_fences(hv, phases, mode):
    hv.require_mode(mode)
    for name in ("ctl", "ack"):
        os.mkfifo(hv.folder / name)
    control = ["--paused", "--control", "fifo:ctl,ack"]
    result = hv.record(*DENSE, "--mode", mode, *control, "--", phases, "fifo", "ctl", "ack")
    check_fenced(result, result.finished.stdout)


def test_perfs_control_protocol_answers_known_commands_only(hv):
    for name in ("ctl", "ack"):
        os.mkfifo(hv.folder / name)
    collection = Collection(hv, "--control", "fifo:ctl,ack", "--", "sleep", "60")
    with open(hv.folder / "ack", "rb") as answers:
        (hv.folder / "ctl").write_bytes(b"ping\nnonsense\ndisable cycles\0enable\nstop\n")
        assert answers.read() == b"ack\n\0" * 4
    assert collection.finish().report()["complete"]


def test_perfs_control_protocol_loses_none_of_many_commands_at_once(hv):
    for name in ("ctl", "ack"):
        os.mkfifo(hv.folder / name)
    collection = Collection(hv, "--control", "fifo:ctl,ack", "--", "sleep", "60")
    with open(hv.folder / "ack", "rb") as answers:
        (hv.folder / "ctl").write_bytes(b"ping\n" * 2000 + b"stop\n")
        assert len(answers.read()) == len(b"ack\n\0") * 2001
    collection.finish()


@pytest.mark.parametrize(
    "mode, flags", [("timer", []), ("ptrace", []), ("timer", ["-DWITH_FIRST_HEADER"])]
)
def test_the_header_fences_and_names_ranges_in_a_launched_program(hv, workloads, mode, flags):
    hv.require_mode(mode)
    phases = workloads.build("phases.c", *flags)
    result = hv.record(*DENSE, "--mode", mode, "--paused", "--", phases, "header")
    check_fenced(result, result.finished.stdout)
    check_region(result, result.finished.stdout, "--time", "the work")


@pytest.mark.parametrize("flags", [[], ["-DWITH_FIRST_HEADER"]], ids=["today", "version-1"])
def test_the_header_fences_an_attached_program_of_another_user(hv, workloads, flags):
    phases = workloads.build("phases.c", *flags)
    environment = {**hv.environment, "WAIT_FIRST": "1"}
    target = hv.spawn(*as_nobody(), phases, "header", env=environment, stdin=subprocess.PIPE)
    wait_for(lambda: Path(f"/proc/{target.pid}/comm").read_text() == "phases\n", "the exec")
    collection = Collection(hv, *DENSE, "--paused", "-p", target.pid)
    region_s = hv.finish(target, input="\n").stdout
    check_fenced(collection.finish(), region_s)


@both_modes
def test_itt_calls_fence_and_name_tasks(hv, itt_phases, mode):
    hv.require_mode(mode)
    result = hv.record(*DENSE, "--mode", mode, "--paused", "--", itt_phases, "itt", under=as_nobody())
    check_fenced(result, result.finished.stdout)
    check_region(result, result.finished.stdout, "--time", "the work")


def test_after_itt_detach_nothing_more_is_collected(hv, itt_phases):
    result = hv.record(*DENSE, "--paused", "--", itt_phases, "itt-detach")
    check_region(result, float(result.finished.stdout) / 2)
    assert result.report()["sampled_s"] < float(result.finished.stdout) * 0.6


def test_without_itt_a_region_is_still_found_after_the_fact(hv, itt_phases):
    result = hv.record(*DENSE, "--no-itt", "--", itt_phases, "itt")
    assert result.report()["paused_s"] == 0 and "tear_down" in result.functions()
    check_region(result, result.finished.stdout, "--within", "region")


@both_modes
def test_resume_after_and_the_duration_count_collected_time(hv, workloads, mode):
    hv.require_mode(mode)
    timing = ["--resume-after", "300ms", "-d", "0.3s"]
    report = hv.record("--mode", mode, *timing, "--", workloads.build("split.c"), "60").report()
    assert report["paused_s"] >= 0.3 and report["elapsed_s"] - report["paused_s"] >= 0.3
    assert 0 < report["sampled_s"] < (report["elapsed_s"] - report["paused_s"]) * 1.1


def start_stopped(hv, phases):
    target = hv.spawn(phases, "stop")
    wait_for(lambda: process_state(target.pid) == "T", "the target to stop itself")
    return target


@both_modes
def test_a_stopped_target_is_left_stopped_until_it_is_continued(hv, phases, mode):
    hv.require_mode(mode)
    target = start_stopped(hv, phases)
    collection = Collection(hv, *DENSE, "--mode", mode, "-p", target.pid)
    assert "target stopped" in collection.ctl("status")
    assert collection.stop().report()["samples"] == 0
    wait_for(lambda: process_state(target.pid) == "T", "the target to be stopped as before")

    result = hv.record(*DENSE, "--mode", mode, "--continue", "-p", target.pid)
    check_region(result, hv.finish(target).stdout)


@both_modes
def test_hold_stops_the_program_before_its_first_instruction(hv, mode):
    hv.require_mode(mode)
    collection = Collection(hv, "--mode", mode, "--hold", "--", "touch", "ran")
    assert "target stopped" in collection.ctl("status")
    children = Path(f"/proc/{collection.process.pid}/task").glob("*/children")
    pids = [pid for path in children for pid in path.read_text().split()]
    [held] = [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "touch\n"]
    assert "libc" not in Path(f"/proc/{held}/maps").read_text()
    collection.ctl("continue")
    collection.finish()
    assert (hv.folder / "ran").exists()


@both_modes
def test_a_held_program_that_someone_else_continues_is_ended_politely(hv, mode):
    hv.require_mode(mode)
    script = "trap 'touch asked; exit' TERM; touch ran; while :; do sleep 0.01; done"
    collection = Collection(hv, "--mode", mode, "--hold", "--", "sh", "-c", script)
    assert "target stopped" in collection.ctl("status")
    for path in Path(f"/proc/{collection.process.pid}/task").glob("*/children"):
        for pid in path.read_text().split():
            os.kill(int(pid), signal.SIGCONT)
    wait_for((hv.folder / "ran").exists, "the held program to run")
    collection.ctl("stop")
    collection.finish()
    assert (hv.folder / "asked").exists()


def test_a_process_that_we_stopped_is_continued_even_if_we_are_killed(hv):
    collection = Collection(hv, "--hold", "--", "touch", "ran")
    collection.process.send_signal(signal.SIGKILL)
    wait_for((hv.folder / "ran").exists, "the held program to run")
