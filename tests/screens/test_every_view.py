"""Every view at every size, in ASCII, with wide characters, and with nothing to show."""

import random

import pytest

from support.made_result import MadeResult
from support.made_shop import shop_result

CHECKOUT, PACKER = "会計する", "梱包係"
# The keys that lead to it from the hotspots, and what it must show, with and without room.
VIEWS = {
    "callers": (["Down", "Down", "Enter"], CHECKOUT, "malloc"),
    "top-down": (["2", "E"], CHECKOUT, "main"),
    "flame": (["3"], CHECKOUT, "main"),
    "timeline": (["4"], PACKER, "▆"),
    "source": (["a", "u", "Left"], f"{CHECKOUT}();", "lookup"),
    "assembly": (["a", "u", "a"], "在庫", "movq"),
    "waits": (["5"], CHECKOUT, "take_order"),
    "summary": (["6"], "malloc and free", "Elapsed"),
    "trust": (["i"], "truncated", "sampled"),
}
KEYS = [*"23456aaujkhlgGEC+-<>/nvsDftIHi", "Space", "Enter", "Enter", "Esc", "Tab", "PgDn", "PgUp"]


@pytest.fixture
def result(hv):
    return shop_result(hv.folder, checkout=CHECKOUT, packer=PACKER)


@pytest.mark.sanitized
@pytest.mark.parametrize("name", VIEWS)
def test_it_fits_any_size_and_returns_from_one_cell(screen, result, name):
    keys, whole, least = VIEWS[name]
    view = screen("view", result)
    before = view.press(*keys)
    assert whole in before
    assert whole in view.resize(220, 60)
    assert least in view.resize(40, 8)
    for size in ((1, 1), (3, 50), (200, 2), (12, 5)):
        view.resize(*size)
    after = view.resize(80, 24)
    assert whole in after and after.lines[-1] == before.lines[-1]


@pytest.mark.parametrize("name", VIEWS)
def test_in_ascii_every_glyph_has_a_twin(screen, shop, name):
    view = screen("view", shop, LANG="C", columns=150, rows=40)
    dump = view.press(*VIEWS[name][0])
    assert "?" not in dump.text.replace("? Help", "").replace("// ????", "")
    view.finish()
    assert view.sent.isascii()


@pytest.mark.sanitized
def test_a_result_without_samples_is_explained_everywhere(screen, hv):
    view = screen("view", MadeResult().save(hv.folder / "empty.hv"))
    for key in "234":
        assert "There are no samples" in view.press(key, "H", "Right", "Enter", "n", "Space", "a")
    assert "Elapsed" in view.press("5", "Enter", "6", "Down", "Enter")
    assert "Sampling" in view.press("i")


@pytest.mark.sanitized
@pytest.mark.parametrize("seed", range(3))
def test_random_input_does_no_harm(screen, result, seed):
    view = screen("view", result)
    chance = random.Random(seed)
    for _ in range(60):
        columns, rows = chance.choice([2, 13, 80, 80, 160]), chance.choice([2, 6, 24, 24])
        view.resize(columns, rows)
        view.press(*chance.choices(KEYS, k=10))
        view.mouse(chance.choice(["click", "wheel-down"]), chance.randrange(columns), chance.randrange(rows - 1))
    view.resize(80, 24)
    assert "Elapsed" in view.press(*["Esc"] * 99, "6", "Home")
