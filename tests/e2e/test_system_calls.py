"""In ptrace mode, a system call ends as it would have without us, or we say that it did not."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import machine
from support.hotview import DENSE, as_nobody, process_state, wait_for
from support.collection import Collection

pytestmark = machine.needs("ptrace")
PTRACE = ("--mode", "ptrace")
KIND_COUNT = 17


def table(output):
    return {name: tuple(map(float, rest)) for name, *rest in map(str.split, output.splitlines())}


def check_transfers(hv, program, signals, rounds=4, **options):
    finished = hv.record(*PTRACE, *DENSE, "--", program, rounds, signals, "all", **options).finished
    assert list(table(finished.stdout).values()) == [(0, 0)] * KIND_COUNT, finished.stdout
    assert "return early" not in finished.stderr


def check_storm(hv, program):
    """The signals go on until each call has returned, so a deadline that moved would never come."""
    waits = table(hv.record(*PTRACE, "--", program, 200, "storm").finished.stdout)
    assert {"epoll_wait", "sigtimedwait", "recv", "recv_more"} <= waits.keys()
    assert all(timed_out and ms >= 195 for timed_out, ms in waits.values()), waits


def check_real_signals(hv, transfers, timeouts):
    output = hv.record(*PTRACE, *DENSE, "--", transfers, 3, "handled", "all").finished.stdout
    assert all(not wrong for _, wrong in table(output).values()), output
    assert table(output)["write"][0] == table(output)["recv"][0] == 3
    waits = table(hv.record(*PTRACE, "--", timeouts, 60_000, "handled").finished.stdout)
    assert not waits["epoll_wait"][0] and all(ms < 60_000 for _, ms in waits.values()), waits


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])


@pytest.mark.sanitized
@pytest.mark.parametrize("signals", ["quiet", "ignored"])
def test_every_transfer_is_whole(hv, workloads, signals):
    check_transfers(hv, workloads.build("transfers.c"), signals, under=as_nobody())


@machine.needs("x86-64")
def test_a_32_bit_programs_transfers_are_whole(hv, workloads):
    headers = "-idirafter/usr/include/x86_64-linux-gnu"
    try:
        program = workloads.build("transfers.c", "-m32", headers)
    except subprocess.CalledProcessError:
        pytest.skip("gcc's 32-bit libraries are not installed")
    check_transfers(hv, program, "ignored", rounds=2)


def test_dd_copies_all_and_its_time_is_in_the_call(hv):
    result = hv.record(*PTRACE, *DENSE, "--", "dd", "if=/dev/urandom", "of=out", "bs=16M", "count=4")
    assert (hv.folder / "out").stat().st_size == 4 << 24
    report = result.report()
    assert report["sampled_s"] > 0.8 * report["cpu_s"]
    assert result.share("read") + result.share("write") >= result.at_least(90)


@pytest.mark.sanitized
def test_a_storm_of_ignored_signals_neither_ends_a_wait_nor_holds_off_its_timeout(hv, workloads):
    check_storm(hv, workloads.build("timeouts.c"))


@pytest.mark.parametrize("start", [DENSE, ("--paused",)])
def test_a_call_that_is_made_again_keeps_its_deadline(hv, workloads, start):
    """One that started afresh at the signal would take 3,500 ms or more."""
    output = hv.record(*PTRACE, *start, "--", workloads.build("timeouts.c"), 2000, "once").finished
    waits = table(output.stdout)
    assert waits and all(timed_out and 1995 <= ms < 3500 for timed_out, ms in waits.values()), waits


def test_a_timeout_does_not_start_afresh_while_its_thread_waits_for_a_cpu(hv, workloads):
    """A sample can still meet one of four calls in the 10 us in which it returns: at 199 Hz, in under
    1% of the runs. So one of three runs is right in all but one case in a million."""
    for _ in range(3):
        waits = table(hv.record(*PTRACE, "--", workloads.build("timeouts.c"), 1500, "crowded").finished.stdout)
        assert waits and all(timed_out and ms >= 1495 for timed_out, ms in waits.values()), waits
        if all(ms < 3000 for _, ms in waits.values()):
            return
    pytest.fail(f"a timeout started afresh: {waits}")


def test_a_signal_with_a_handler_still_ends_a_call(hv, workloads):
    check_real_signals(hv, workloads.build("transfers.c"), workloads.build("timeouts.c"))


def test_a_call_that_cannot_be_finished_is_counted_and_its_thread_left_alone(hv, workloads):
    program = workloads.build("transfers.c")
    finished = hv.record(*PTRACE, *DENSE, "--", program, 20, "filtered", "readv").finished
    early, wrong = table(finished.stdout)["readv"]
    assert early > 1 and not wrong
    assert f"sampling made {early:.0f} system calls return early" in finished.stderr
    assert "no longer sampled (the latest was readv" in finished.stderr


def test_a_socket_timeout_that_we_may_not_read_is_reported(hv, workloads):
    program = workloads.build("timeouts.c")
    under = hv.refusing("pidfd_getfd")
    finished = hv.record(*PTRACE, "--", program, 1500, "once", under=under).finished
    assert table(finished.stdout)["recv"][0] and "time out late" in finished.stderr


@pytest.mark.parametrize("wanted", ["all", "rest"])
def test_each_such_timeout_is_reported_even_if_a_sample_broke_off_its_call_first(hv, workloads, wanted):
    program = workloads.build("late_sockets.c")
    finished = hv.record(*PTRACE, *DENSE, "--", program, wanted, under=hv.refusing("pidfd_getfd")).finished
    reported = re.findall(r"made (\d+) system calls? time out late", finished.stderr)
    assert reported and 0 < int(finished.stdout) <= int(reported[-1]) <= 200, finished


def block_a_write(hv):
    """A writer of a megabyte whose call we carry on, and the collection that does so."""
    writer = hv.spawn("python3", "-c", "import os; exit(os.write(1, bytes(1 << 20)) != 1 << 20)")
    call = Path(f"/proc/{writer.pid}/syscall")
    wait_for(lambda: " 0x100000 " in call.read_text(), "the write to block")
    collection = Collection(hv, *PTRACE, "-p", writer.pid)
    os.kill(writer.pid, signal.SIGWINCH)
    wait_for(lambda: " 0xf0000 " in call.read_text(), "the rest of the write to block")
    return writer, collection


@machine.needs("attach")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_write_in_progress_is_finished_after_the_profiler_has_gone(hv, ending):
    writer, collection = block_a_write(hv)
    tracer = tracer_of(writer.pid)
    os.kill(collection.process.pid, ending)
    said = collection.finish(status=None).finished.stderr
    assert ending == signal.SIGKILL or f"until thread {writer.pid} has finished its write" in said
    assert len(hv.finish(writer).stdout) == 1 << 20
    wait_for(lambda: process_state(tracer) in (None, "Z"), "the tracer to exit")


@machine.needs("attach")
def test_a_tracer_that_stays_can_be_told_to_go(hv):
    writer, collection = block_a_write(hv)
    tracer = tracer_of(writer.pid)
    assert f"kill {tracer}" in collection.stop().finished.stderr
    os.kill(tracer, signal.SIGTERM)
    assert writer.wait() == 1 and len(writer.stdout.read()) == 1 << 16


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_leak_sanitizer_is_named_with_a_remedy_that_works(hv, workloads, compiler):
    if compiler == "clang":
        runtime = subprocess.getoutput("clang -print-runtime-dir")
        if not list(Path(runtime).glob("libclang_rt.asan*")):
            pytest.skip("libclang-rt-dev is not installed")
    command = [workloads.build("turns.c", "-fsanitize=address", compiler=compiler), "threads", 1]
    said = hv.record(*PTRACE, "--", *command, status=None).finished.stderr
    assert "turns has LeakSanitizer" in said and "ASAN_OPTIONS=detect_leaks=0" in said
    hv.environment["ASAN_OPTIONS"] = "detect_leaks=0"
    assert "LeakSanitizer" not in hv.record(*PTRACE, "--", *command).finished.stderr
