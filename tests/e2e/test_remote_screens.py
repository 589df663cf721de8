"""The UI over ssh, and inside an ssh login, in a real terminal."""

import os
import shlex
import signal
import subprocess

import pytest

from support.hotview import Result, wait_for
from support.sshd import HOST, children, has_ended
from support.terminal import own_processes


def lock_key(sshd):
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-P", "", "-N", "secret", "-f", sshd.key], check=True)


def pane_pid(terminal):
    return int(terminal.tmux("display", "-p", "#{pane_pid}"))


def choose_ssh(terminal):
    terminal.wait_for("✓")
    terminal.press("Left", "Up", "Right")
    return terminal.wait_for(r"\(•\) Over ssh")


@pytest.mark.sanitized
def test_hosts_are_offered_from_the_ssh_configuration(hv, terminal):
    (hv.folder / ".ssh/more").mkdir(parents=True)
    (hv.folder / ".ssh/config").write_text(
        'Include more/*.conf config\r\n\tHOST=web-1 "web-2" # not-this\r\n'
        "  HostName nor-this\nHost *.internal !web-9\n#Host old\n"
    )
    (hv.folder / ".ssh/more/a.conf").write_text("host db-1 web-1")
    (hv.folder / ".ssh/more/a.saved").write_text("Host stale\n")
    terminal.open(*own_processes(), hv.program, "--ssh", "false")
    choose_ssh(terminal)
    screen = terminal.wait_for(r"web-1 .*\n.*web-2 .*\n.*db-1 .*\n.*╰")
    assert not any(name in screen for name in ("-this", "internal", "web-9", "old", "stale"))
    terminal.type("DB")
    terminal.press("Down", "Enter")
    terminal.wait_for("cannot log in to db-1")
    terminal.press("Escape")
    terminal.wait_for("q Quit")
    terminal.press("Left", "Enter")
    terminal.wait_for(r"\(•\) This machine(.*\n)+.*✓")


@pytest.mark.sanitized
def test_a_whole_session_asks_for_the_passphrase_once(hv, sshd, terminal):
    sshd.install()
    lock_key(sshd)
    target = hv.spawn(hv.workloads.build("split.c"), f"60.{os.getpid()}")
    terminal.open(hv.program, "--ssh", " ".join(sshd.ssh))
    choose_ssh(terminal)
    terminal.press("Down", "Enter")
    terminal.wait_for("Enter passphrase")
    terminal.type("secret\r")
    terminal.wait_for("✓")
    terminal.type(f"60.{os.getpid()}")
    terminal.wait_for(rf" {target.pid} .*running +split")
    terminal.press("Enter")
    terminal.wait_for(rf"COLLECTING .*{HOST}(.*\n)+.*heavy")
    terminal.press("p")
    terminal.wait_for("PAUSED")
    terminal.press("r")
    terminal.wait_for(r"COLLECTING(.*\n)+.*heavy")
    terminal.press("q")
    assert terminal.wait_for_exit() == 0
    for name in ("hotview-001.hv", "hotview-002.hv"):
        assert Result(hv, name).report()["complete"]


def test_ctrl_c_at_the_prompt_leaves_the_terminal_usable(hv, sshd, terminal):
    lock_key(sshd)
    command = shlex.join([str(hv.program), *sshd.options])
    terminal.open("sh", "-c", f"trap : INT; stty -g >before; {command}; stty -g >after; read _")
    terminal.wait_for("Enter passphrase")
    terminal.press("C-c")
    after = hv.folder / "after"
    wait_for(lambda: after.exists() and after.read_text(), "it to end")
    assert after.read_text() == (hv.folder / "before").read_text()
    assert "interrupted" in terminal.screen() and not children(pane_pid(terminal))


def test_a_silent_link_is_shown_and_can_be_left(hv, sshd, terminal):
    sshd.install()
    terminal.open(hv.program, *sshd.options, "--", "sh", "-c", "tty; exec sleep 600")
    terminal.wait_for("COLLECTING")
    agent = sshd.agent()
    (program,) = [pid for pid in children(agent) if b"600" in open(f"/proc/{pid}/cmdline", "rb").read()]
    os.kill(children(pane_pid(terminal))[0], signal.SIGSTOP)
    terminal.wait_for(f"othing is arriving from {HOST}")
    terminal.press("x", "x")
    terminal.wait_for(f"link to {HOST} is lost")
    terminal.press("q")
    terminal.wait_for_exit()
    wait_for(lambda: has_ended(agent) and has_ended(program), "the agent to clear up")
    assert not Result(hv, "hotview-001.hv").report()["complete"]


@pytest.mark.parametrize("subcommand", ["", "record"])
def test_a_hang_up_inside_a_login_finishes_the_result(hv, sshd, terminal, subcommand):
    sshd.install()
    target = hv.spawn(hv.workloads.build("split.c"), 60)
    terminal.open(*sshd.ssh, "-t", HOST, "exec bash --norc")
    terminal.type(f"hotview {subcommand} -p {target.pid}\r")
    terminal.wait_for(r"\d{3} samples")
    processes = sshd.processes()
    os.kill(pane_pid(terminal), signal.SIGKILL)
    wait_for(lambda: all(map(has_ended, processes)), "the login to end")
    result = Result(hv, sshd.home / "hotview-001.hv")
    assert result.report()["complete"] and "heavy" in result.functions()
    assert target.poll() is None
