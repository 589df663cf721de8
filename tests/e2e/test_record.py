"""`hotview record` on a known split, and what it does with the program and with bad input."""

import os
import resource
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from support import machine
from support.hotview import BUILD, DENSE, as_nobody, needs_root, process_state, wait_for, wait_for_work
from support.collection import Collection, both_modes


def check_split(result, mode, cpu_s):
    report, functions = result.report(), result.functions()
    assert report["mode"] == mode and report["complete"]
    for caller, name, share in ("first", "heavy", 75), ("second", "light", 25):
        assert functions[name]["total_pct"] in result.around(share)
        assert result.share("main", caller, name) in result.around(share)
    assert report["cpu_s"] == pytest.approx(cpu_s, rel=0.1)
    assert report["sampled_s"] == pytest.approx(cpu_s, rel=0.1)
    if mode == "timer" and "the rate was lowered" not in result.warnings():
        assert report["sampled_s"] == pytest.approx(report["samples"] / report["rate_hz"], rel=0.001)
    assert functions.get("sleeper", {"total_pct": 0})["total_pct"] < 0.5


@pytest.mark.parametrize("user", ["own", "nobody"])
@both_modes
def test_a_known_split_comes_out_right(hv, workloads, mode, user):
    hv.require_mode(mode)
    under = as_nobody() if user == "nobody" else ()
    result = hv.record("--mode", mode, *DENSE, "--", workloads.build("split.c"), "1.9", under=under)
    check_split(result, mode, float(result.finished.stdout))


@pytest.mark.sanitized
def test_a_container_that_refuses_perf_event_needs_no_flag(hv, workloads):
    under = [*as_nobody(), *hv.refusing("perf_event_open")]
    result = hv.record(*DENSE, "--", workloads.build("split.c"), "1.9", under=under)
    check_split(result, "ptrace", float(result.finished.stdout))
    assert "seccomp" in result.finished.stderr


@pytest.mark.sanitized
@both_modes
def test_attaching_by_name_for_a_time_leaves_the_target_running(hv, workloads, mode):
    hv.require_mode(mode)
    name = f"split-{mode}-with-a-long-name-{os.getpid()}"
    target = hv.spawn(workloads.build("split.c", name=name), "60")
    result = hv.record("--mode", mode, *DENSE, "-d", "400ms", "-p", name.upper())
    assert 0.4 <= result.report()["elapsed_s"] < 4
    assert result.share("main", "first", "heavy") + result.share("main", "second", "light") >= result.at_least(99)
    assert target.poll() is None and process_state(target.pid) in "RS"


@both_modes
def test_the_program_keeps_its_streams_folder_limits_and_status(hv, mode):
    hv.require_mode(mode)
    (hv.folder / "a folder").mkdir()
    script = 'cat; pwd; ulimit -n; ls /proc/$$/fd; grep SigBlk /proc/self/status; echo "$1" >&2; exit 7'
    under = ["prlimit", "--nofile=200:"]
    options = {"input": "typed\n", "status": 7, "under": under}
    command = ["sh", "-c", script, "sh", "-o"]
    done = hv.record("--mode", mode, "--cwd", "a folder", "--", *command, **options).finished
    lines = done.stdout.splitlines()
    assert lines[:6] == ["typed", str(hv.folder / "a folder"), "200", "0", "1", "2"]
    assert int(lines[6].split()[1], 16) == 0 and "-o\n" in done.stderr


@both_modes
def test_a_killed_program_gives_the_shell_status_and_the_cause(hv, mode):
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--", "sh", "-c", "kill -USR1 $$", status=138)
    assert "was killed by SIGUSR1" in result.finished.stderr


def test_the_duration_ends_a_launched_program_and_its_children(hv):
    script = "trap '' TERM; sleep 600 & echo $!; wait"
    result = hv.record("-d", "0.3", "--", "sh", "-c", script)
    assert process_state(int(result.finished.stdout)) in (None, "Z")
    assert result.report()["complete"]


@pytest.mark.parametrize("then, status", [("exit 3", 0), ("kill -USR1 $$", 138)])
def test_ending_a_launched_program_lets_it_tidy_up_and_hides_no_crash(hv, then, status):
    script = f"trap 'echo tidied; {then}' TERM; echo ready; while :; do sleep 600 & wait; done"
    collection = Collection(hv, "--", "sh", "-c", script)
    assert collection.process.stdout.readline() == "ready\n"
    collection.ctl("stop")
    assert collection.finish(status=status).finished.stdout == "tidied\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_collection_and_keeps_a_whole_result(hv, workloads, number):
    collection = Collection(hv, "--", workloads.build("split.c"), "60")
    collection.wait_for_samples(50)
    collection.process.send_signal(number)
    result = collection.finish()
    assert result.report()["complete"] and "heavy" in result.functions()


def test_a_killed_recorder_leaves_a_named_result_marked_incomplete(hv, workloads):
    target = hv.spawn(workloads.build("split.c"), "60")
    collection = Collection(hv, "-p", target.pid)

    def is_named():
        return "heavy" in hv.run("report", collection.result.path, status=None).stdout

    wait_for(is_named, "a name in the file")
    collection.process.kill()
    result = collection.finish(status=-signal.SIGKILL)
    assert not result.report()["complete"] and "heavy" in result.functions()


def test_results_are_numbered_private_and_never_overwritten(hv):
    for _ in range(2):
        hv.run("record", "--", "true")
    first = hv.folder / "hotview-001.hv"
    before = first.read_bytes()
    hv.run("record", "-o", first, "--", "no-such-command", status=127)
    assert first.read_bytes() == before
    hv.run("record", "-o", first, "--", "true")
    assert (hv.folder / "hotview-001.hv.old").read_bytes() == before
    names = sorted(path.name for path in hv.folder.glob("hotview*"))
    assert names == ["hotview-001.hv", "hotview-001.hv.old", "hotview-002.hv"]
    assert stat.S_IMODE(first.stat().st_mode) == 0o600


def test_a_failed_write_stops_collection_and_keeps_what_was_written(hv, workloads):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))

    target = hv.spawn(workloads.build("split.c"), "60")
    result = hv.record("-p", target.pid, "-F", "8k", "--mode", "user", status=125, preexec_fn=limit)
    assert "cannot write" in result.finished.stderr and "Saved" not in result.finished.stderr
    assert not result.report()["complete"] and "heavy" in result.functions()


def test_the_result_goes_to_the_temporary_folder_where_this_one_is_closed(hv):
    closed = hv.folder / "closed"
    closed.mkdir(0o555)
    environment = {**hv.environment, "TMPDIR": str(hv.folder)}
    said = hv.run("record", "--", "true", under=as_nobody(), cwd=closed, env=environment).stderr
    assert f"hotview view {hv.folder}/hotview-001.hv" in said
    assert "true" in hv.run("report").stdout


def test_the_data_limit_stops_collection_cleanly(hv, workloads):
    result = hv.record("--data-limit", "8 KB", "--", workloads.build("split.c"), "600")
    report = result.report()
    assert report["complete"] and any("reached 8.0 KB" in text for text in report["warnings"])


def test_closed_standard_streams_do_not_end_up_in_the_result(hv):
    under = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    assert hv.record("--", "sleep", "0.1", under=under).report()["complete"]


def test_without_stacks_there_are_functions_and_no_callers(hv, workloads):
    result = hv.record("--no-stacks", "--", workloads.build("split.c"), "0.2")
    # A function that is inlined at the sampled address is still known.
    assert {stack for stack in result.stacks() if "heavy" in stack} - {("heavy", "thread_cpu_s")} == {("heavy",)}
    assert result.report()["truncated_samples"] == 0


@pytest.mark.sanitized
def test_without_a_terminal_the_demo_prints_its_summary(hv):
    result = hv.next_result()
    summary = hv.run("demo", "-d", "0.5", "-o", result.path).stderr
    assert "Top hotspots" in summary and result.share("add_document") > 0
    # ThreadSanitizer's own functions can fill the summary.
    assert "hash_word" in summary or BUILD.name == "threads"


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "arguments, status, said",
    [
        (["-p", "4194305"], 125, "there is no process 4194305"),
        (["-p", "no-such-name"], 125, "no process named 'no-such-name'"),
        (["-p", ""], 2, "-p"),
        (["--", "no-such-command"], 127, "command not found"),
        (["--", "ls -l"], 127, "sh -c 'ls -l'"),
        (["--", "./text"], 126, "chmod +x ./text"),
        (["--", "./script"], 127, "its interpreter is not found"),
        (["--", "/tmp"], 126, "Is a directory"),
        (["--hold", "--", "no-such-command"], 127, "command not found"),
        (["--cwd", "nowhere", "--", "true"], 2, "cannot enter nowhere"),
        (["-o", "nowhere/x.hv", "--", "true"], 125, "cannot write nowhere/x.hv"),
        (["-o", "/dev/full", "--", "true"], 125, "No space left"),
        (["-o", ".", "--", "true"], 125, "Is a directory"),
        (["-d", "soon", "--", "true"], 2, "soon"),
        (["-F", "0", "--", "true"], 2, "-F"),
        (["--mode", "fast", "--", "true"], 2, "ptrace"),
        (["--control", "fifo:missing", "--", "true"], 125, "mkfifo missing"),
        (["--control", "ctl", "--", "true"], 2, "fifo:CTL"),
        (["--fast", "--", "true"], 2, "--fast"),
        (["-p", "1", "--", "true"], 2, "more than one target"),
        ([], 2, "nothing to profile"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(hv, arguments, status, said):
    (hv.folder / "text").write_text("words\n")
    (hv.folder / "script").write_text("#!/no/such/shell\n")
    (hv.folder / "script").chmod(0o755)
    done = hv.run("record", *arguments, status=status)
    assert said in done.stderr and done.stderr.count("hotview: ") == 1
    assert sorted(path.name for path in hv.folder.iterdir()) == ["script", "text"]


@needs_root
def test_another_users_process_is_refused_with_its_owner_and_a_remedy(hv):
    target = hv.spawn("sleep", "60", stdin=subprocess.DEVNULL)
    done = hv.run("record", "-p", target.pid, under=as_nobody(), status=125)
    assert "root" in done.stderr and "sudo" in done.stderr
    assert process_state(target.pid) == "S"


@pytest.mark.sanitized
def test_a_second_thread_that_unwinds_gives_each_sample_its_own_stack(hv, workloads):
    """A busy collector has that thread too, but no test can be sure of being so busy."""
    hv.require_mode("timer")
    machine.skip_without(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    script = 'for depth in 10 20; do "$0" 80 $depth >/dev/null & echo $!; done; wait'
    options = ["--mode", "timer", "--check-unwinding", "-F", 4000, "--stack-size", "8K"]
    collection = Collection(hv, *options, "--", "sh", "-c", script, workloads.build("gaps.c"))
    collection.wait_for_samples(100)
    threads = Path(f"/proc/{collection.process.pid}/task")
    assert "unwinder\n" in [name.read_text() for name in threads.glob("*/comm")]
    pids = {depth: int(collection.process.stdout.readline()) for depth in (10, 20)}
    for pid in pids.values():
        wait_for_work(pid, 0.3)
    result = collection.stop()
    for depth, pid in pids.items():
        stacks = [stack for stack in result.stacks("--process", pid) if "watch_clock" in stack]
        assert {stack.index("watch_clock") - stack.index("main") for stack in stacks if "main" in stack} == {depth + 2}
