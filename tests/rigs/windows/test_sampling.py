"""Launching, attaching and steering, in suspend mode."""

import json
import os
import re
import signal

import pytest

from support.hotview import wait_for
from support.wine import PROGRAMS


def line_of(comment):
    lines = (PROGRAMS / "work.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if comment in line)


def start_recording(win, *arguments):
    result = win.next_result()
    recorder = win.start("record", "-o", result.path, *arguments)
    wait_for(lambda: result.status(), "the recording to start")
    return result, recorder


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_a_split_of_three_to_one_has_its_shares_callers_and_lines(win, how):
    if how == "launched":
        result = win.record("-F", 997, "--", "work", "split", 15)
    else:
        target, pid = win.start_work("phases", 15)
        result, recorder = start_recording(win, "-F", 997, "-p", pid)
        (win.folder / "go").touch()
        win.finish(recorder)
        win.finish(target)
    stacks = result.stacks("--within", "split")
    # Each call runs on to the next tick of a coarse clock, which adds more to the shorter one.
    for name, share in (("heavy", (72, 75)), ("light", (25, 28))):
        called = [weight for stack, weight in stacks.items() if f";split;{name};" in ";".join(stack)]
        assert sum(called) in result.around(share, "--within", "split")
    assert sum(weight for stack, weight in stacks.items() if stack[0] == "RtlUserThreadStart") >= result.at_least(99.5)
    for function, comment in (("spin", "the hot line"), ("split", "the heavy call")):
        rows = result.report("--view", "lines", "--function", function)["rows"]
        hottest = max(rows, key=lambda row: row["total_pct"])
        assert hottest["file"].endswith("work.c") and hottest["line"] == line_of(comment)


def test_a_paused_start_leaves_out_the_first_phase(win):
    result, recorder = start_recording(win, "--paused", "--", "work", "phases", 2)
    wait_for(lambda: "first phase" in recorder.stdout.readline(), "the first phase")
    assert result.status().startswith("paused")
    (win.folder / "halt").touch()
    wait_for(lambda: "halted" in recorder.stdout.readline(), "the first phase to end")
    win.run("ctl", result.path, "resume")
    win.run("ctl", result.path, "mark", "zwei", "Phäse")
    (win.folder / "go").touch()
    win.finish(recorder)
    assert "first_phase" not in result.functions() and result.share("split") > 95
    assert "zwei Phäse" in json.dumps(result.report("--view", "marks"), ensure_ascii=False)


def test_resume_after_and_a_duration_fence_the_run(win):
    result = win.record("--resume-after", "500ms", "-d", "500ms", "--", "work", "split", 1000)
    assert re.search(r"Elapsed +1\.\d+s.*5\d\dms", result.finished.stderr), result.finished.stderr
    assert result.share("split") > 95


def test_a_held_program_waits_to_be_continued(win):
    result, recorder = start_recording(win, "--hold", "--", "work", "split", 1)
    assert re.search(r"target stopped.* 0 samples", result.status())
    win.run("ctl", result.path, "continue")
    win.finish(recorder)
    assert result.share("split") > 50


@pytest.mark.parametrize("ending", ["ctl", "interrupt"])
def test_an_attached_program_runs_on_afterwards(win, ending):
    target, pid = win.start_work("phases", 0)
    result, recorder = start_recording(win, "-p", pid)
    wait_for(lambda: " 0 samples" not in result.status(), "samples")
    if ending == "ctl":
        win.run("ctl", result.path, "stop")
    else:
        recorder.send_signal(signal.SIGINT)
    win.finish(recorder)
    assert result.report()["complete"]
    (win.folder / "go").touch()
    win.finish(target)


def test_a_late_thread_is_followed_and_a_sleeper_stays_cold(win):
    result = win.record("--", "work", "threads")
    assert result.share("worker", "split") > 90 and result.share("sleeper") < 3
    assert result.report("--view", "threads")["rows"][0]["thread"] == "wörker"


def test_waits_have_their_stacks_and_fill_the_time_of_their_threads(win):
    result = win.record("--analysis", "threading", "--", "work", "threads")
    waits = lambda *filters: result.report("--view", "waits", *filters)["rows"]
    (slept,) = (row for row in waits("--within", "sleeper") if row["reason"] == "sleep")
    joined = sum(row["wait_s"] for row in waits("--within", "WaitForSingleObject"))
    assert joined >= 0.4 and 0.7 * joined < slept["wait_s"] <= result.report()["elapsed_s"]
    assert sum(row["wait_s"] for row in waits("--thread", "wörker")) < 0.2 * joined


def test_a_dump_has_the_stack_of_a_sleeper_and_of_a_runner(win):
    target, pid = win.start_work("phases", 0)
    threads = lambda: json.loads(win.run("dump", "-p", pid, "--format", "json").stdout)["threads"]
    is_in = lambda state, name: any(each["state"] == state and name in [frame["function"] for frame in each["frames"]] for each in threads())
    wait_for(lambda: is_in("running", "first_phase"), "a dump of the work")
    (win.folder / "halt").touch()
    wait_for(lambda: is_in("sleep", "phases"), "a dump of the sleep")
    (win.folder / "go").touch()
    win.finish(target)


def test_a_child_is_followed_after_its_parent_has_gone(win):
    assert win.record("--", "work", "spawn").share("split", "heavy") > 50


def test_a_helper_that_idles_neither_holds_the_run_nor_is_ended(win):
    result = win.next_result()
    with open(win.folder / "said", "w") as said:
        win.run("record", "-o", result.path, "--", "work", "helper", stdout=said, stderr=said)
    assert "left these idle. They run on: work.exe (" in (win.folder / "said").read_text()
    (win.folder / "go").touch()
    wait_for(lambda: not (win.folder / "go").exists(), "the helper to answer")


def test_tree_takes_in_children_from_before(win):
    parent = win.spawn("wine", "cmd", "/c", "work", "phases", 0)
    parent.stdout.readline()
    assert "first_phase" in win.record("--tree", "-d", 1, "-p", "cmd").functions()
    (win.folder / "go").touch()
    win.finish(parent)


def test_a_stack_goes_on_through_generated_code(win):
    stacks = win.record("--", "work", "generated").stacks("--within", "exported")
    assert stacks and all(stack[0] == "RtlUserThreadStart" and ";generated;[unnamed JIT code]" in ";".join(stack) for stack in stacks)


def test_generated_code_has_the_name_in_its_perf_map(win):
    stacks = win.record("--", "work", "named").stacks("--within", "exported")
    assert stacks and all(";generated;made up;exported" in ";".join(stack) for stack in stacks)


def test_the_header_fences_and_names_a_region(win):
    result = win.record("--paused", "--", "work", "fenced")
    assert "error 77" in result.finished.stdout
    assert "first_phase" not in result.functions() and result.share("split") > 80
    assert "heavy" in result.functions("--time", "the split")
    marks = json.dumps(result.report("--view", "marks"))
    assert marks.count('"brief"') == 30


@pytest.mark.parametrize("program", ["work", "gnu"])
def test_triggers_go_by_sampled_stacks(win, program):
    win.provide("gnu.exe")
    result = win.record("--resume-at", "heavy", "--pause-at", "light", "--", program, "split", 3)
    assert result.share("heavy") > 90 and "light" not in result.functions()


def test_a_trigger_that_is_nowhere_has_near_matches(win):
    said = " ".join(win.run("record", "--resume-at", "heavyy", "--", "work", "split", 1, status=2).stderr.split())
    assert "no function 'heavyy' is in any module that was sampled" in said and "Near matches: heavy" in said


def test_the_whole_system_is_this_wine_s_processes(win):
    target, pid = win.start_work("phases", 0)
    result = win.record("-a", "-d", 1)
    (win.folder / "go").touch()
    win.finish(target)
    assert "first_phase" in result.functions("--process", pid)


def test_triage_names_a_busy_function_and_what_it_cannot_see(win):
    target, pid = win.start_work("phases", 0)
    verdict = json.loads(win.run("triage", "-d", 2, "--format", "json", pid).stdout)
    (win.folder / "go").touch()
    win.finish(target)
    assert "more wanted" not in str(verdict) and "cannot see waits for a CPU" in str(verdict["warnings"])
    # Wine's CPUs may be taken by other tests, which is the one thing that triage cannot see here.
    cpus = float(verdict["measures"][0]["text"].split()[0])
    assert (verdict["verdict"], verdict.get("function")) == ("cpu", "spin") or cpus <= 0.5


def test_triage_finds_the_queue_at_a_lock(win):
    target, pid = win.start_work("queue")
    verdict = json.loads(win.run("triage", "-d", 2, "--format", "json", pid).stdout)
    threads = json.loads(win.run("dump", "-p", pid, "--format", "json").stdout)["threads"]
    (win.folder / "go").touch()
    win.finish(target)
    assert verdict["verdict"] == "lock" and "queuer" in str(verdict["findings"][0]["evidence"])
    assert [each["state"] for each in threads if "awaiter" in str(each["frames"])] == ["condition"]


def test_a_flight_recording_goes_on_over_parts_and_ends_with_its_program(win):
    result, recorder = start_recording(win, "--keep-last", "1s", "--", "work", "phases", 2)
    wait_for(lambda: list(win.folder.glob("*.earlier")), "a second part")
    win.run("ctl", result.path, "snapshot", "now.hv")
    (win.folder / "go").touch()
    win.finish(recorder)
    snapshot = json.loads(win.run("report", "now.hv", "--format", "json").stdout)
    assert snapshot["elapsed_s"] < 1.5 and snapshot["rows"][0]["function"] == "spin"
    assert "split" in result.functions() and result.report()["elapsed_s"] < 1.5


def test_the_sampler_outranks_its_target(win):
    assert "priority 15" in win.record("--", "work", "priority").finished.stdout


def test_a_closed_pipe_is_called_that(win):
    unread, written = os.pipe()
    os.close(unread)
    assert "Broken pipe" in win.run("--help", stdout=written, status=1).stderr


def test_arguments_paths_and_the_status_pass_through(win):
    folder, words = "a földer 日本", ["two words", "", 'a "quote"', "C:\\a b\\", "naïve 日本"]
    win.provide("work.exe", to=folder)
    output = f"{folder}\\résultat.hv"
    for _ in range(2):
        done = win.run("record", "-o", output, "--cwd", folder, "--", "work", "echo", *words, status=5)
    assert done.stdout.splitlines() == [f"[{word}]" for word in words]
    assert f'hotview view "{output}"' in done.stderr
    assert {path.name for path in (win.folder / folder).glob("r*")} == {"résultat.hv", "résultat.hv.old"}
    assert json.loads(win.run("report", output, "--format", "json").stdout)["complete"]


@pytest.mark.parametrize(
    "arguments, code, cause",
    [
        (["--", "absent"], 127, "absent: command not found"),
        (["-p", "absent"], 125, "there is no process named 'absent'"),
        (["--analysis", "microarchitecture", "--", "work"], 125, "analysis is not supported on Windows"),
        (["--resume-at", "split", "--until-return", "--", "work"], 125, "--until-return is not supported on Windows"),
        (["--mode", "hardware", "--", "work"], 125, "Wine has no ETW"),
    ],
)
def test_a_refusal_names_its_cause(win, arguments, code, cause):
    assert cause in win.run("record", *arguments, status=code).stderr
    assert not list(win.folder.glob("*.hv"))


def test_doctor_falls_back_from_a_trace_that_delivers_nothing(win):
    answer = json.loads(win.run("doctor", "--format", "json").stdout)
    facts = {fact["key"]: fact["value"] for fact in answer["facts"]}
    assert answer["selected"] == "suspend" and facts["elevated"] == "yes"
    assert "not supported on Windows" in facts["refused_latency"] and "refused_threading" not in facts
    assert not answer["modes"]["hardware"]["available"] and not answer["modes"]["timer"]["available"]
    assert "not yet run on real Windows" in facts["tested"] and "1809" in facts["windows_build"]
