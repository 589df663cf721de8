"""The screens lead to the next step, offer no key that does nothing, and advise what fits."""

import re

import pytest

from support.made_result import MS, MadeResult, server_result

COPY_EXHAUSTED, NO_UNWIND_DATA, BAD_FRAME, BROKEN_CHAIN = 1, 2, 3, 6


def test_an_idle_target_leads_to_its_waits_in_two_keys(screen, hv):
    view = screen("-p", hv.spawn("sleep", "600").pid)
    assert "…" not in view.wait_for(r"mostly idle.* 5 Waits").lines[-2]
    assert "Callers" not in view.press("5").lines[-1]
    view.press("Enter")
    view.wait_for(r"Function +Reason")


def test_the_summary_of_a_waiting_program_leads_with_its_waits(screen, hv):
    made = MadeResult(analysis=1)
    made.run("main;parse", 40)
    made.add("wait", 40 * MS, 900 * MS, made.thread(), made.stack("main;take_turn"), 1, False)
    made.idle(900)
    view = screen("view", made.save(hv.folder / "waiting.hv"))
    dump = view.press("6")
    assert "is in one function" not in dump
    assert dump.row("Top waits") < dump.row("Top hotspots")
    assert view.press("Down").selected.split()[:3] == ["take_turn", "lock", "900ms"]
    assert "Reason" in view.press("Enter")


def test_a_thread_that_mostly_rests_is_not_called_the_bottleneck(screen, hv):
    made = MadeResult()
    made.thread("spare")
    made.run("main;parse", 300)
    made.idle(700)
    dump = screen("view", made.save(hv.folder / "light.hv")).press("6")
    assert "in one function" in dump and "one thread does" not in dump


def test_an_open_view_is_named_beside_its_tab(screen, server):
    assert re.match(r" 1 Hotspots +› Callers +2 Top", screen("view", server).press("Enter").lines[2])


def test_keys_with_nothing_to_act_on_say_so_or_are_not_offered(screen, shop, hv):
    view = screen("view", shop)
    assert "Choose a block" in view.press("3", "Enter")
    assert "Select a function" in view.press("X")
    assert "Find something" in view.press("n")
    first = view.press("1", "Enter").selected
    assert view.press("End").selected != first
    assert "Left" not in view.press("6", "?")
    trust = view.press("Esc", "i")
    assert "Thread" not in trust.lines[-1] and " i " not in trust.lines[-2]
    empty = screen("view", MadeResult().save(hv.folder / "empty.hv"))
    assert empty.dump().lines[-1].split() == ["?", "Help", "q", "Quit"]


def test_esc_undoes_everything_that_the_header_says_is_narrowed(screen, shop):
    view = screen("view", shop, "--no-inlines", "--event", "waits")
    assert "Showing" in view.dump()
    assert "Showing" not in view.press("Esc", "Esc")


def test_an_export_takes_a_tilde_and_replaces_only_what_was_agreed(screen, hv):
    result = server_result().save(hv.folder / "monday")
    before = result.read_bytes()
    for name in "ab":
        (hv.folder / name).write_text("mine")
    view = screen("view", result)

    def name_it(name):
        view.press("Ctrl-U")
        view.type(name)
        return view.press("Enter")

    view.press("w", "1")
    assert "name of a result" in name_it("monday")
    assert "name of a result" in view.press("Enter")
    assert "exists" in name_it("a")
    assert "exists" in name_it("b")
    assert "Wrote" in name_it("~/my flame.svg")
    assert (hv.folder / "my flame.svg").exists() and result.read_bytes() == before
    assert (hv.folder / "a").read_text() == (hv.folder / "b").read_text() == "mine"


def test_a_source_folder_that_is_missing_is_said_to_be(screen, server):
    view = screen("view", server)
    view.press("a", "D")
    view.type("absent")
    assert "There is no folder absent" in view.press("Enter")


class WindowsResult(MadeResult):
    def module(self, name):
        if name.startswith("["):
            return super().module(name)
        return self.define("module", name, 0, name, f"C:\\app\\{name}")


@pytest.mark.parametrize(
    "end, advice",
    [(COPY_EXHAUSTED, "--mode timer"), (NO_UNWIND_DATA, "FRAME"), (BAD_FRAME, "FRAME"), (BROKEN_CHAIN, "/Oy-")],
)
def test_a_result_from_windows_gets_the_remedies_of_windows(screen, hv, end, advice):
    made = WindowsResult("app.exe")
    made.add("fact", "kernel", "System", "Kernel", "Windows NT 10.0.22631, x86_64")
    made.define("frame", "[truncated]", made.module("[truncated]"), end)
    made.run("[truncated];parse", 100)
    made.idle(2000)
    view = screen("view", made.save(hv.folder / "windows.hv"), columns=120, rows=50)
    trust = view.press("i").text
    assert advice in trust and not re.search(r"\.cfi|ptrace|perf record|--analysis", trust)
    assert "PDB" in view.press("Esc", "a", "a")
    assert "not recorded on Windows" in hv.run("report", "--view", "waits").stdout.split("Warnings")[0]
