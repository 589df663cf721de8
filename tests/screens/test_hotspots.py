"""The hotspots view, and what all views share, on results whose figures are known."""

import re

import pytest

from support.made_result import CYCLES, INSTRUCTIONS, MS, OCCURRENCES, MadeResult, server_result


def names(dump):
    """The first column of the table."""
    title = next(y for y, line in enumerate(dump.lines) if re.search(r"(Self|Time)▾? ", line + " "))
    rows = (
        re.match(r"[ ▌]+(?:[▸▾] )?(.+?) +([\d.]+[a-zA-Z]* +)?[<\d.]+%", line)
        for line in dump.lines[title + 1 :]
    )
    return [row[1] for row in rows if row]


@pytest.mark.sanitized
def test_rows_give_self_and_total_time_and_module(screen, server):
    dump = screen("view", server).dump()
    assert names(dump)[:5] == ["dict_find", "deflate", "hash", "memcmp", "tcp_sendmsg"]
    assert re.search(r"dict_find +800ms +40.0% ━+\S? +67.0% +server", dump.selected)
    assert re.search(
        r"FINISHED +0:02 +server \(4121\) .*timer 1000 Hz +2,000 samples", dump.lines[0]
    )
    assert re.search(r"CPU 1.00 of 4 .* stacks 100% whole · 0 lost", dump.lines[1])
    assert dump.lines[-1].endswith("? Help  q Quit")


@pytest.mark.sanitized
def test_callers_open_in_place_and_close_again(screen, server):
    view = screen("view", server)
    dump = view.press("Right")
    assert names(dump)[:4] == ["dict_find", "← get", "← expire", "deflate"]
    assert "600ms  30.0%" in dump.line("← get")
    assert names(view.press("Down", "Right", "Down", "Right"))[1:4] == [
        "← get",
        "← serve",
        "← main",
    ]
    assert "dict_find" in view.press("C").selected
    assert "← start_thread" in view.press("E")


def test_sorting_goes_by_key_and_by_click(screen, server):
    view = screen("view", server)
    assert set(names(view.press(">"))[:2]) == {"main", "serve"}
    assert names(view.click("Function"))[:3] == ["deflate", "dict_find", "expire"]
    assert names(view.click("Self"))[0] == "dict_find"


def test_the_filter_narrows_as_it_is_typed_and_esc_clears_it(screen, server):
    view = screen("view", server)
    assert names(view.type("/DE")) == ["deflate"]
    assert "Nothing matches" in view.type("q")
    dump = view.press("Bksp", "Enter")
    assert names(dump) == ["deflate"] and "Showing /DE" in dump
    assert len(names(view.press("Esc"))) > 5


def test_a_group_opens_into_members_and_enter_goes_down_to_its_functions(screen, server):
    view = screen("view", server)
    assert names(view.press("b", "m")) == ["server", "libzip.so", "libc.so.6", "[kernel]"]
    assert names(view.press("Right"))[:3] == ["server", "dict_find", "hash"]
    assert names(view.press("b", "t")) == ["server (4121)", "saver (4122)"]
    dump = view.press("Down", "Enter")
    assert "100%" in dump.line("deflate") and "25.0% of all" in dump.line("saver")
    assert "saver (4122)" in view.press("Esc").selected


@pytest.mark.sanitized
def test_zooms_stack_up_and_esc_undoes_them_but_never_quits(screen, server):
    view = screen("view", server)
    assert "deflate" not in view.press("t", "Enter")
    dump = view.press("d")
    assert re.search(r"Showing thread server \(4121\) › module server", dump.text)
    assert "memcmp" not in dump
    assert "memcmp" in view.press("Esc")
    dump = view.press("Esc", "Esc", "Esc")
    assert "deflate" in dump and "Showing" not in dump


def test_a_whole_system_opens_by_process(screen, hv):
    made = MadeResult(whole_system=True)
    made.run("main;serve", 100)
    made.run("backup!main;backup!pack", 300, process="backup")
    view = screen("view", made.save(hv.folder / "system.hv"))
    assert names(view.dump()) == ["backup (4221)", "server (4121)"]
    assert names(view.press("Enter")) == ["pack", "main"]


def test_a_hidden_module_gives_its_time_to_its_callers(screen, server):
    view = screen("view", server)
    view.click("memcmp")
    dump = view.press("X")
    assert "memcmp" not in dump and "52.0%" in dump.line("dict_find")


def test_flags_of_view_are_zooms(screen, server):
    view = screen("view", server, "--thread", "saver")
    assert "dict_find" not in view.dump()
    assert "dict_find" in view.press("Esc")


def test_without_inlines_their_time_goes_to_the_caller(screen, server):
    dump = screen("view", server).press("I")
    assert "55.0%" in dump.line("dict_find") and "hash" not in names(dump)


def test_the_window_counts_only_the_end_of_the_run(screen, hv):
    made = MadeResult()
    made.run("main;early", 3000)
    made.run("main;late", 2500)
    dump = screen("view", made.save(hv.folder / "phases.hv")).press("L", "2")
    assert names(dump) == ["late", "main"] and "last 2s" in dump


def test_each_event_has_a_column_beside_the_cpi(screen, hv):
    events = (("cycles", CYCLES), ("instructions", INSTRUCTIONS), ("cache-misses", OCCURRENCES))
    made = MadeResult(mode=1, events=events)
    made.add("event_scale", 0, 3 * MS, MS, 0, 0)
    made.run("main;crunch", 300, weights=(3 * MS, 6 * MS, 10))
    made.run("main;chase", 100, weights=(3 * MS, MS, 5000))
    view = screen("view", made.save(hv.folder / "events.hv"))
    dump = view.dump()
    assert re.search(r"CPI +cache-misses", dump.text)
    assert re.search(r"100ms .* 3\.00 +500", dump.line("chase"))
    assert names(view.press("V", "End", "Enter"))[0] == "chase"


def test_no_two_rows_look_alike_at_80_columns(screen, hv):
    made = MadeResult()
    for kind in ("Order", "Customer", "Invoice"):
        pair = f"std::pair<std::basic_string<char, std::char_traits<char> > const, shop::{kind}>"
        made.run(f"main;std::_Rb_tree<{pair}, std::_Select1st<{pair} > >::_M_lower_bound", 30)
    made.run("main;shop::parse (char const*)", 20)
    made.run("main;shop::parse (int)", 10)
    shown = names(screen("view", made.save(hv.folder / "templates.hv")).dump())
    assert len(set(shown)) == len(shown) == 6


def test_a_wide_screen_gains_a_pane_about_the_selected_function(screen, server):
    view = screen("view", server, columns=200, rows=60)
    assert re.search(r"dict.c:512 +800ms +40.0%", view.dump().text)
    assert re.search(r"deflate .*\n.* save +disk.c:8\n.* start_thread", view.press("Down").text)


def test_the_mouse_selects_opens_and_scrolls(screen, hv):
    made = server_result()
    for index in range(40):
        made.run(f"main;small_{index:02}", 50 - index)
    view = screen("view", made.save(hv.folder / "long.hv"))
    assert "memcmp" in view.click("memcmp").selected
    assert "← dict_find" in view.click("memcmp")
    assert "deflate" not in view.mouse("wheel-down", 10, 10)
    assert "Keys of Hotspots" in view.click("Help")


def test_a_click_on_a_tab_is_not_its_digit_typed(screen, server):
    view = screen("view", server)
    view.press("L")
    assert "last 2s" not in view.click("Top-down")
    view.press("Esc", "/")
    assert "2 Top-down" in view.click("Top-down").styled(paper="selected")


def test_what_makes_a_result_doubtful_is_on_the_screen(screen, hv):
    made = MadeResult()
    made.run("main;whole", 750)
    made.run("[truncated];deep", 250)
    made.idle(1000, busy=True, collected=True)
    made.add("loss", made.now, 0, 40)
    dump = screen("view", made.save(hv.folder / "cut.hv", ended=False)).dump()
    assert "INCOMPLETE" in dump.lines[0]
    assert re.search("stacks 75.0% whole · 40 lost · 50% unsampled", dump.lines[1])
    assert "incomplete" in dump.styled(ink="warning")[-1]


def test_help_lists_only_keys_that_work_here(screen, server):
    view = screen("view", server, rows=50)
    dump = view.press("?")
    assert re.search(r"/ F3 +filter as you type", dump.text) and "pause" not in dump
    assert "dict_find" in view.press("q")
    assert "This is a saved result" in view.press("p")


def test_export_writes_what_passes_the_zooms_and_asks_before_replacing(screen, hv, server):
    view = screen("view", server, "--thread", "saver")
    view.press("w")
    view.click("folded")
    assert "Wrote server.folded" in view.press("Enter")
    assert (hv.folder / "server.folded").read_text().split()[::2] == ["start_thread;save;deflate"]
    view.press("w")
    view.click("folded")
    assert "That file exists" in view.press("Enter")
