"""Source and assembly."""

import os
import re

import pytest

from support.made_shop import BUILT_S, SOURCE, shop_result


@pytest.mark.sanitized
def test_one_key_leads_from_a_system_header_to_the_users_line(screen, shop):
    view = screen("view", shop)
    dump = view.press("a")
    assert "stl_tree.h was not found" in dump and re.search(r"700ms +35.0% .*movq", dump.selected)
    assert re.search(r"• .*find inlined +stl_tree.h:90\n u lookup +shop.c:6", dump.text)
    dump = view.press("u")
    assert re.search(r"800ms +40.0%› +6 +return stock.find\(at\); +// 在庫", dump.selected)
    assert re.search(r"200ms +10.0% +5 +int at", dump.text)
    assert "lookup(1)" in view.press("Left").selected
    assert "movq" in view.press("Right", "Right").selected


def test_h_and_n_visit_the_lines_by_heat(screen, shop):
    view = screen("view", shop)
    view.type("/main")
    assert "lookup(1)" in view.press("Enter", "a").selected
    assert "checkout()" in view.press("n").selected
    dump = view.press("Home")
    assert "The till" in dump.selected and "and its lookups. */" in dump.styled(ink="dim")[4]
    assert "lookup(1)" in view.press("H").selected


@pytest.mark.sanitized
def test_assembly_has_times_arrows_names_and_lines_between(screen, shop):
    view = screen("view", shop)
    dump = view.press("a", "u", "a")
    rows = [r"5 int at = hash", r"200ms .* 401000 +imull", r"6 return stock", r"700ms .*╭▶ movq",
            r"100ms .*│ +callq +memcmp@plt", r"╰↑ jne +401010"]  # fmt: skip
    assert re.search(".*\n.*".join(rows), dump.text), dump
    assert "return stock" not in view.press("s")
    assert "movq" in view.press("Down", "Down", "Enter").selected
    assert "memcmp" in view.press("Down", "Enter").lines[3]


def test_a_wide_screen_has_both_and_each_cursor_leads_the_other(screen, shop):
    view = screen("view", shop, columns=160)
    dump = view.press("a", "u", "Up")
    assert "int at" in dump.selected and "imull" in dump.styled(paper="inactive")[-1]
    assert "}" in view.click("retq").styled(paper="inactive")[-1]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_other_line_endings_and_a_byte_order_mark_read_the_same(screen, shop, ending):
    clean = screen("view", shop).press("a", "u", "Home")
    source = shop.parent / "src" / "shop.c"
    source.write_bytes(("\ufeff" + SOURCE.replace("\n", ending)).encode())
    os.utime(source, (BUILT_S, BUILT_S))
    assert screen("view", shop).press("a", "u", "Home").rows == clean.rows
    assert re.search(r" 5     int at", clean.text)


def test_a_file_newer_than_the_binary_is_flagged_and_lost_lines_stay(screen, shop):
    (shop.parent / "src" / "shop.c").write_text("rewritten\n")
    dump = screen("view", shop).press("a", "u")
    assert "shop.c is newer than shop" in dump and re.search(r"800ms .* 6 lookup", dump.selected)


def test_moved_source_is_found_by_folder_by_prefix_and_when_asked(screen, hv):
    moved = hv.folder / "my tree"
    moved.mkdir()
    result = shop_result(moved, built_in="/build/x1")
    for folder in (moved, moved / "src", f"/build/x1/={moved}"):
        assert "return stock" in screen("view", result, "--source-dir", folder).press("a", "u").selected
    view = screen("view", result, "--source-dir", f"/build/x={moved}")
    assert "/build/x1/src/shop.c was not found" in view.press("a", "u")
    view.type("Dmy tree")
    assert "return stock" in view.press("Enter").selected


def test_a_pipe_is_not_read_as_source(screen, shop):
    source = shop.parent / "src" / "shop.c"
    source.unlink()
    os.mkfifo(source)
    assert "shop.c was not found" in screen("view", shop).press("a", "u")


def test_e_opens_the_editor_at_the_line(screen, shop, hv):
    editor = hv.folder / "my editor"
    editor.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > edited\necho "/* edited */" >> "$3"\n')
    editor.chmod(0o755)
    dump = screen("view", shop, EDITOR=f"'{editor}' --wait").press("a", "u", "e", "End")
    assert (hv.folder / "edited").read_text().splitlines() == ["--wait", "+6", f"{hv.folder}/src/shop.c"]
    assert "/* edited */" in dump.selected
    assert "Set $EDITOR" in screen("view", shop, EDITOR="/no/editor").press("a", "u", "e")


def test_live_code_is_fetched_without_debug_info(screen, workloads):
    view = screen("--", workloads.build("inlined.c", "-g0"), 60)
    view.wait_for(r"▸ outer")
    view.press("a")
    view.wait_for(r"%  +[0-9a-f]+ .* (imul|mul|madd|add)")
    view.press("x")


def test_from_a_live_cpp_program_two_keys_reach_the_users_hot_line(screen, workloads):
    view = screen("--", workloads.build("words.cpp"), 60, rows=50)
    view.wait_for(r"_M_dfs(.|\n)*_M_lower_bound|_M_lower_bound(.|\n)*_M_dfs")
    dump = view.wait_for(r"[1-9],\d{3} samples")
    names = [row[1] for line in dump.lines if (row := re.match(r".[ ▸] (.+?) +[\d.]+[mu]?s ", line))]
    assert len(names) > 30 and len(set(names)) == len(names), dump
    assert "// hot: " in view.press("a", "u").selected
    view.press("x")


@pytest.mark.parametrize("key", ["a", "Enter"])
def test_a_view_opened_before_names_arrive_moves_on_to_the_named_function(screen, workloads, key):
    view = screen("--", workloads.build("inlined.c", "-g0"), 60)
    view.wait_for(r"\A(.*\n){4}.. (\[inlined\]|outer) ")
    view.press(key)
    view.wait_for(r"\A(.*\n){3}.{,2}outer ")
    view.press("x")


def test_a_row_of_the_heaviest_stack_opens_at_its_own_line(screen, shop):
    view = screen("view", shop)
    view.press("Down", "Down", "Enter", "Shift-Tab", "End")
    assert "checkout()" in view.press("a").selected
