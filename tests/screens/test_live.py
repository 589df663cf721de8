"""The keys that control a run, and the Output view."""

import os
import random
import re
import signal
import socket
from pathlib import Path

import pytest

from support.hotview import Result, process_state, wait_for
from support.workloads import require


@pytest.fixture
def stages(hv, workloads):
    target = hv.spawn(workloads.build("stages.c"))
    target.stdout.readline()
    return target


def move_on(target):
    target.send_signal(signal.SIGUSR1)
    target.stdout.readline()


@pytest.mark.sanitized
def test_pause_mark_stop_and_run_again(screen, hv, stages):
    view = screen("-p", stages.pid)
    view.wait_for("start_up")
    view.press("p")
    assert "p Resume" in view.wait_for("PAUSED")
    assert "Set mark 1" in view.press("p", "m")
    view.wait_for("COLLECTING")
    view.press("Ctrl-C")
    view.wait_for("FINISHED(.*\n)+.*Saved as hotview-001.hv")
    move_on(stages)
    view.press("r")
    assert "start_up" not in view.wait_for("run_query")
    view.finish("q")
    assert stages.poll() is None
    assert Result(hv, "hotview-002.hv").report()["complete"]


def test_z_counts_from_now_and_deletes_nothing(screen, stages):
    view = screen("-p", stages.pid)
    view.wait_for("start_up")
    move_on(stages)
    view.wait_for("run_query")
    view.press("z")
    assert "start_up" not in view.wait_for("run_query")
    assert "start_up" in view.press("Esc")


def test_a_frozen_display_holds_while_collection_goes_on(screen, hv, stages):
    view = screen("-p", stages.pid)
    view.wait_for("start_up")
    frozen = view.press("Z")
    move_on(stages)
    wait_for(lambda: "run_query" in Result(hv, "hotview-001.hv").functions(), "the next stage")
    assert view.dump().text == frozen.text and "frozen" in frozen
    view.press("Z")
    view.wait_for("run_query")


def test_the_cursor_stays_on_its_function_while_others_overtake_it(screen, stages):
    view = screen("-p", stages.pid)
    view.wait_for("▸ start_up")
    # Among the first few samples, those that still await their names may lead.
    wait_for(lambda: "start_up" in view.press("Home").selected, "its row to lead")
    view.press("Right")
    move_on(stages)
    assert "start_up" in view.wait_for("run_query(.*\n)+.*start_up").selected


def test_rows_follow_the_data_while_the_cursor_has_not_been_moved(screen, stages):
    view = screen("-p", stages.pid)
    view.wait_for("▸ start_up")
    move_on(stages)
    # Ctrl-L is a key that moves nothing.
    dump = wait_for(
        lambda: "run_query" in (dump := view.press("Ctrl-L")) and dump, "the next stage"
    )
    shares = [float(share) for share in re.findall(r"▸ \S+ +\S+s +([\d.]+)%", dump.text)]
    assert len(shares) > 1 and shares == sorted(shares, reverse=True)


def test_c_asks_before_it_stops_the_target_and_not_before_it_continues_it(screen, stages):
    view = screen("-p", stages.pid)
    view.wait_for("COLLECTING")
    for refusal in "Enter", "Esc", "n":
        assert f"Stop stages ({stages.pid})?" in view.press("c", "c")
        assert "Stop the target" not in view.press(refusal)
    # The engine obeys in order, so a stop would have come before this pause.
    view.press("p")
    assert "TARGET STOPPED" not in view.wait_for("PAUSED")
    view.press("p", "c", "y")
    view.wait_for("TARGET STOPPED")
    assert process_state(stages.pid) in "Tt"
    view.press("c")
    view.wait_for("COLLECTING")


def test_quitting_asks_before_it_ends_a_launched_program(screen):
    view = screen("--", "sleep", "600")
    pid = int(re.search(r"sleep \((\d+)\)", view.wait_for("COLLECTING").text)[1])
    assert "still runs" in view.press("q")
    assert "COLLECTING" in view.press("n")
    os.kill(pid, 0)
    view.finish("q", "y")
    assert not Path(f"/proc/{pid}").exists()


def test_a_download_shows_its_progress_and_can_be_cancelled(screen, workloads, tmp_path):
    require("curl")
    program = workloads.build("stages.c", "-s", "-Wl,--build-id")
    later = workloads.build("split.c", "-s", "-Wl,--build-id", name="latecomer")
    script = f'"$0" & until [ -e {tmp_path}/go ]; do sleep 0.05; done; kill $!; exec "$1" 600'
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        command = ["--debuginfod", "--", "sh", "-c", script, program, later]
        view = screen(*command, DEBUGINFOD_URLS=address, DEBUGINFOD_TIMEOUT="900")
        view.wait_for("download.* K Cancel")
        view.press("K")
        (tmp_path / "go").touch()
        view.wait_for(r"latecomer\+0x")
        wait_for(lambda: "K Cancel" not in view.press("Ctrl-L"), "the downloads to end")
        assert "COLLECTING" in view.dump()


def test_it_says_how_the_target_ended(screen):
    assert screen("--", "sh", "-c", "exit 3").wait_for("sh exited with status 3").styled(ink="bad")


def test_a_target_that_cannot_start_is_an_error_on_the_plain_terminal(screen):
    view = screen("--", "no-such-program")
    with pytest.raises(AssertionError, match="it ended: hotview: .*no-such-program"):
        view.wait_for("COLLECTING")
    view.finish(status=127)


@pytest.mark.sanitized
def test_a_launched_program_has_a_terminal_that_can_be_typed_to(screen):
    script = r'stty size; printf "10%%\r\033[32m99%%\033[m\033]0;title\a\n"; read a; echo "got $a"'
    view = screen("--", "sh", "-c", script)
    view.wait_for("Output•")
    view.click("Output")
    dump = view.wait_for("^19 80\n99%$")
    assert dump.styled(ink="good")[-1] == "99%"
    view.press("Enter", "q", "Enter")
    view.wait_for("got q")
    view.finish()
    assert b"title" not in view.sent


def test_a_flood_of_output_is_bounded_and_its_end_is_kept(screen):
    view = screen("--", "seq", "400000")
    view.wait_for("FINISHED")
    view.click("Output")
    view.wait_for("^400000$")
    assert 394000 < int(view.press("Home").lines[3].split()[0]) < 399000


@pytest.mark.sanitized
def test_random_keys_and_sizes_while_the_profile_grows(screen, workloads):
    view = screen("--", workloads.build("split.c"), "600", EDITOR="true")
    view.wait_for("heavy")
    keys = [*"1234567jjklgGEC<>/abdfXtPILVHi?mzZpc", "Enter", "Esc", "Esc", "Tab", "Ctrl-]"]
    chance = random.Random(2)
    for _ in range(150):
        view.resize(chance.choice([1, 9, 40, 80, 150]), chance.choice([1, 5, 9, 24]))
        view.press(*chance.choices(keys, k=6))
    assert "hotview view hotview-001.hv" in view.finish()


def test_stopping_ends_a_launched_program_so_that_quitting_need_not_ask(screen, hv):
    view = screen("--", "sh", "-c", "echo $$ >pid; exec sleep 600")
    pid = wait_for(lambda: (hv.folder / "pid").exists() and (hv.folder / "pid").read_text(), "a pid")
    view.wait_for("COLLECTING")
    view.press("x")
    view.wait_for("FINISHED")
    assert process_state(int(pid)) is None
