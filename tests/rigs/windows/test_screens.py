"""The PDCurses build in a real terminal."""

from support.hotview import Result


def start(terminal, win, *arguments):
    variables = [f"{name}={value}" for name, value in win.environment.items()]
    terminal.open(*variables, "wine", win.program, *arguments)


def test_the_configure_pane_leads_to_live_hotspots_and_quits_cleanly(win, terminal):
    (win.folder / "work.exe").rename(win.folder / "chosen.exe")
    target = win.spawn("wine", "chosen.exe", "phases", 0)
    start(terminal, win)
    terminal.wait_for(r"(?s)chosen\.exe phases.*suspending threads")
    terminal.type("chosen")
    terminal.wait_for(r"/ chosen")
    terminal.press("Enter")
    terminal.wait_for(r"(?s)COLLECTING.* spin +\d.*% +chosen\.exe")
    terminal.press("Down", "Up", "q")
    assert terminal.wait_for_exit() == 0
    result = Result(win, win.folder / "hotview-001.hv")
    assert result.report()["complete"] and result.share("first_phase") > 90
    (win.folder / "go").touch()
    win.finish(target)
