"""The manual's commands work as written, its links lead somewhere, and its reference is current."""

import re
import shutil

import pytest

from support.hotview import PROJECT
from support.pages import blocks, dead_links, links, pages
from support.workloads import require

# What each page says that its reader will see, in that order.
PROMISES = {
    "tutorial.md": [r"to_lower_case +visitors +visitors\.c +23", r"In all: .*\(-[5-9]\d\.\d%\)", "called by to_lower_case"],
    "guides/slow-or-hung.md": ["search_catalog", "lock cart_lock", r"Holding[^:]*save_order", "Deadlock: ", "lock_both"],
    "guides/growing.md": [r"open_session +shop", r"by allocations", r"open_session +shop +shop\.c"],
    "guides/sometimes-slow.md": [r"refresh_prices +shop +sleep", r"Waits(.|\n)*refresh_prices", "Timeline"],
    "guides/one-phase.md": ["render_page", "paused", "render_page", "paused", "render_page"],
    "guides/languages.md": [r"find_price +shop\.py", r"handle_request \(shop\.py", r"Shop\.findItem", "findItem"],
    "guides/containers.md": ["ptrace mode", "search_catalog"],
    "guides/ci.md": ["to_lower_case", "status 3"],
}


def follow(hv, page):
    for tool in {"javac", "node"} & set(" ".join(blocks(page, "sh")).split()):
        hv.environment["PATH"] += ":" + str(require(tool)).rpartition("/")[0]
    hv.environment["PATH"] = f"{hv.program.parent}:{hv.environment['PATH']}"
    shutil.copytree(PROJECT / "examples", hv.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    script = "exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null || :; wait' EXIT\n" + "".join(blocks(page, "sh"))
    done = hv.finish(hv.spawn("bash", "-e", "-c", script), status=None)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("name", PROMISES)
def test_a_page_s_commands_give_what_it_says(hv, name):
    hv.require_mode("timer")
    rest = said = follow(hv, PROJECT / "docs" / name)
    for promise in PROMISES[name]:
        found = re.search(promise, rest)
        assert found, f"no {promise!r} in:\n{said}"
        rest = rest[found.end() :]


def test_every_page_with_commands_is_followed():
    with_commands = {page for page in pages(PROJECT) if blocks(page, "sh")}
    assert with_commands == {PROJECT / "docs" / name for name in PROMISES}


def test_the_tutorial_s_keys_lead_to_the_slow_line(hv, terminal):
    shutil.copy(PROJECT / "examples/visitors.c", hv.folder)
    hv.finish(hv.spawn("cc", "-O2", "-g", "-o", "visitors", "visitors.c"))
    terminal.open(hv.program, "view", hv.record("--", "./visitors").path)
    terminal.wait_for("to_lower_case")
    for key, shown in ("Enter", "Callers"), ("a", "Your line"), ("u", r"▌.*i < strlen\(text\)"), ("3", r"main +$|main  "):
        terminal.press(key)
        terminal.wait_for(shown)


def test_no_link_is_dead_and_every_page_and_picture_has_one():
    assert dead_links(PROJECT) == []
    from_readme = {path for path, _ in links(PROJECT / "README.md")}
    assert set(pages(PROJECT)[1:]) - from_readme == set()
    linked = {path for page in pages(PROJECT) for path, _ in links(page)}
    assert set((PROJECT / "screenshots").iterdir()) - linked == set()


def test_the_reference_is_what_the_tables_give(hv):
    assert hv.run("--generate", "markdown").stdout == (PROJECT / "docs/reference.md").read_text(), "run: make docs"


def test_the_examples_in_the_help_use_options_that_exist(hv):
    for name in re.findall(r"^  ([a-z]+)  ", hv.run("--help").stdout.partition("Commands:")[2], re.M):
        examples, _, options = hv.run(name, "--help").stdout.partition("Examples:\n")[2].partition("\n\n")
        assert examples or name in ("demo", "agent")
        assert set(re.findall(r" (--?[a-z][\w-]*)", examples)) <= set(re.findall(r" (--?[a-z][\w-]*)", options))
