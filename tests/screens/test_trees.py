"""Callers and callees, the top-down tree and the flame graph."""

import re

import pytest

from support.made_result import TYPES, MadeResult, varint


def blocks(dump, name):
    """The row and the span of each block of the flame graph that has the name."""
    return [(y, s) for y, row in enumerate(dump.rows[:-3]) for s in row if y > 2 and name in s["text"]]


@pytest.mark.sanitized
def test_callers_callees_and_the_heaviest_stack_share_a_screen(screen, server):
    dump = screen("view", server).press("Enter")
    assert re.search(r"dict_find +1.34s +67.0%", dump.selected)
    rows = [r"← get +1.14s +57.0%", r"← expire +200ms", r"\(self\) +800ms", r"→ hash +300ms",
            r"→ memcmp +240ms +12.0% .*libc.so.6", "Heaviest stack, 30.0%", r"› dict_find +dict.c:512",
            r"get +db.c:20", r"main +server.c:90"]  # fmt: skip
    assert re.search(".*".join(rows), dump.text, re.DOTALL), dump


def test_the_walk_goes_both_ways_and_esc_retraces_it(screen, server):
    view = screen("view", server)
    assert view.press("Enter", "Left").selected.startswith("get")
    assert view.press("Left").selected.startswith("serve")
    assert view.press("Down", "Down", "Down", "Enter").selected.startswith("expire")
    assert view.press("Right", "Right").selected.startswith("hash")
    assert "No other callee" in view.press("Right")
    view.press("Esc", "Esc", "Esc", "Esc", "Esc")
    view.click("← expire")
    assert view.click("← expire").selected.startswith("expire")


def test_callers_obey_a_zoom_and_esc_undoes_that_first(screen, server):
    view = screen("view", server)
    dump = view.press("Enter", "Down", "Down", "f")
    assert "← get" not in dump and re.search(r"← expire +200ms +100%", dump.text)
    assert "← get" in view.press("Esc")


@pytest.mark.sanitized
def test_one_key_opens_the_hot_path_and_chains_stay_flat(screen, server):
    view = screen("view", server)
    dump = view.press("2", "H")
    assert re.search(r"dict_find +1.14s +57.0% .* 30.0%", dump.selected)
    column = {name: re.search("[▸▾]", dump.line(name)).start() for name in ("main", "↳ serve", "get", "↳ dict")}
    assert column["main"] == column["↳ serve"] < column["get"] == column["↳ dict"]
    assert "tcp_sendmsg" in view.press("E") and "serve " not in view.press("C").text[200:]


def test_a_search_of_the_tree_keeps_the_ways_to_its_matches(screen, server):
    view = screen("view", server)
    dump = view.type("2/dict_f")
    assert dump.text.count("dict_find") == 2 and "reply" not in dump and "1.14s" in dump.selected
    assert "200ms" in view.press("Enter", "n").selected
    assert "start_thread" in view.press("Esc")


def test_deep_recursion_can_be_walked_to_its_end(screen, hv):
    made = MadeResult()
    made.run("main;" + "descend;" * 300 + "bottom", 10)
    view = screen("view", made.save(hv.folder / "deep.hv"))
    assert "bottom" in view.press("2", "H").selected
    assert "bottom" in view.press("3", "H").selected


@pytest.mark.sanitized
def test_blocks_are_as_wide_as_their_time_and_coloured_by_module(screen, server):
    dump = screen("view", server, columns=102).press("3")
    found = {name: blocks(dump, name)[0] for name in ("main", "serve", "get", "save", "deflate")}
    assert [len(found[name][1]["text"]) for name in ("main", "get", "deflate")] == [75, 57, 25]
    assert found["main"][0] == found["serve"][0] + 1 == found["get"][0] + 2
    papers = {name: span["paper"] for name, (_, span) in found.items()}
    assert papers["deflate"] not in (papers["main"], papers["serve"])
    assert re.search(r"server +libc.so.6 +\[kernel\] +libzip.so", dump.text)


def test_the_flame_graph_is_walked_zoomed_and_inverted(screen, server):
    view = screen("view", server, columns=102)
    assert "get" in view.press("3", "Up", "Up", "Up").selected
    dump = view.press("Left", "Enter")
    assert len(blocks(dump, "dict_find")[0][1]["text"]) == 100 and "deflate" not in dump
    assert "Called by" in view.press("Enter")
    assert "deflate" in view.press("Esc", "Esc")
    view.click("deflate")
    assert "dict_find" not in view.click("deflate")
    dump = view.press("v", "Down")
    assert dump.row("all, 2.00s") + 1 == dump.row("dict_find") and "800ms  40.0%" in dump


def test_a_search_of_the_flame_graph_highlights_and_adds_up(screen, server):
    view = screen("view", server)
    dump = view.type("3/DICT")
    assert "matches: 1.34s, 67.0%" in dump and dump.styled(paper="match")[0].count("dict") == 2
    assert "dict" in view.press("Enter", "n").selected


def test_blocks_keep_their_order_when_their_weights_change_places(screen, hv):
    made = MadeResult()
    for name, ms in (("zebra", 900), ("ant", 100), ("zebra", 200), ("ant", 1800)):
        made.run(f"main;{name}", ms)
    path = made.save(hv.folder / "swap.hv")
    for span in ("0-1", "1-3"):
        assert re.search("ant.*zebra", screen("view", path, "--time", span).press("3").text)


def test_a_tall_flame_graph_begins_at_the_last_call_that_all_stacks_share(screen, hv):
    made = MadeResult()
    start = "".join(f"start{n};" for n in range(30))
    made.run(start + "serve;parse", 300)
    made.run(start + "serve;render;escape", 700)
    view = screen("view", made.save(hv.folder / "tall.hv"))
    dump = view.press("3")
    assert "serve" in dump.selected and "escape" in dump and "start0" not in dump
    assert "start0" in view.press(*["Down"] * 30)


def test_beside_a_million_stacks_the_pane_says_where_its_details_are(screen, hv):
    made = MadeResult()
    made.run("main;serve", 100)
    assert "Called by" in screen("view", made.save(hv.folder / "few.hv", ended=False), columns=180).press("1")
    frames = [varint(made.frame(f"step_{n}")) for n in range(2)]
    for stack in range(3, 1_000_010):
        body = varint(stack) + varint(stack // 2) + frames[stack % 2]
        made.data += bytes([TYPES.index("stack") + 1, len(body)]) + body
    dump = screen("view", made.save(hv.folder / "many.hv"), columns=180).press("1")
    assert "too many stacks" in dump and "Called by" not in dump
