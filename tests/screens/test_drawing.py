"""Any size, any locale, any name."""

import random
import re

import pytest

from support.made_result import MadeResult

KEYS = [*"123456789jkhlgGEC+-<>/abdftPILVHi?e ", "Enter", "Esc", "Esc", "Tab", "PgDn", "Right"]


@pytest.fixture
def strange(hv):
    made = MadeResult()
    made.run("main;計算する関数" + "の名前" * 20, 50)
    made.run("main;cafe\u0301", 30)
    made.run("main;\x1b]0,title\x07\x1b[2J\udcff", 20)
    return made.save(hv.folder / "strange.hv")


@pytest.mark.sanitized
def test_the_view_returns_after_shrinking_to_one_cell(screen, server):
    view = screen("view", server)
    before = view.press("Down", "Right")
    for size in ((1, 1), (2, 40), (200, 2), (20, 6)):
        assert len(view.resize(*size).lines) == size[1]
    assert "deflate" in view.dump().selected
    assert view.resize(80, 24).rows == before.rows


@pytest.mark.sanitized
@pytest.mark.parametrize("result", ["server", "strange"])
def test_random_keys_clicks_and_sizes_do_no_harm(screen, request, result):
    view = screen("view", request.getfixturevalue(result), EDITOR="true")
    chance = random.Random(1)
    for _ in range(40):
        columns, rows = chance.choice([1, 3, 11, 40, 80, 150]), chance.choice([1, 2, 5, 9, 24])
        view.resize(columns, rows)
        view.press(*(chance.choice(KEYS).replace(" ", "Space") for _ in range(8)))
        view.mouse("click", chance.randrange(columns), chance.randrange(max(rows - 1, 1)))
    view.resize(80, 24)
    assert "FINISHED" in view.press(*["Esc"] * 60, "1").lines[0]


def test_wide_characters_keep_the_columns_in_line(screen, strange):
    dump = screen("view", strange).dump()
    bars = [next(s["x"] for s in row if s["text"].startswith("━")) for row in dump.rows[4:7]]
    assert len(set(bars)) == 1 and "cafe\u0301" in dump


def test_escape_sequences_in_names_stay_text(screen, strange):
    view = screen("view", strange)
    assert "�]0,title��[2J�" in view.dump()
    view.finish()
    assert b"\x1b]0" not in view.sent


def test_outside_utf8_only_ascii_is_sent(screen, server, strange):
    for result in (server, strange):
        view = screen("view", result, LANG="C")
        assert re.search(r"\+ .* ####", view.dump().text)
        view.press("?", "Esc", "b")
        view.finish()
        assert view.sent.isascii()


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "vt100"}])
def test_without_colours_the_selection_is_reversed(screen, server, variables):
    view = screen("view", server, **variables)
    view.dump()
    view.finish()
    codes = {
        code for found in re.findall(rb"\x1b\[([\d;]*)m", view.sent) for code in found.split(b";")
    }
    assert b"7" in codes and codes <= {b"", b"0", b"1", b"2", b"4", b"7", b"39", b"49"}


@pytest.mark.parametrize("name", ["dumb", ""])
def test_a_dumb_terminal_is_pointed_to_record(screen, server, name):
    assert "hotview record" in screen("view", server, TERM=name).finish(status=1)


def test_view_needs_a_terminal_and_a_result(screen, hv, server):
    assert "hotview report" in hv.run("view", server, status=1).stderr
    (hv.folder / "notes.hv").write_text("these are no samples")
    assert "not a hotview result" in screen("view", "notes.hv").finish(status=1)
