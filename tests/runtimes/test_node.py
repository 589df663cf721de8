"""JavaScript's own frames, from each version of Node."""

import shutil
import subprocess

import pytest

from support import bounds, runtimes
from support.collection import Collection
from support.hotview import DENSE, as_nobody, wait_for
from support.workloads import SOURCES

node = runtimes.versions("nodejs", "node", "node", unknown=["16"])

PATHS = {
    "leaf1": ["outer", "inner"],
    "leaf2": ["recursive"] * 4,
    "leaf3": ["throughNative", "toJSON"],
    "leaf4": ["Shape"],
    "leaf5": ["consumer", "generator"],
    "leaf6": ["young", "fresh"],
}
TIERS = {"interpreted": ["--no-sparkplug", "--no-opt"], "baseline": ["--no-opt", "--always-sparkplug"], "all": []}


def line_of(marker, name="paths.js"):
    return next(n for n, line in enumerate((SOURCES / name).read_text().splitlines(), 1) if marker in line)


def without_maglev(hv, node):
    return ["--no-maglev"] * ("--maglev " in hv.finish(hv.spawn(node, "--v8-options")).stdout)


@pytest.mark.sanitized
@pytest.mark.parametrize("mode, tier", [("timer", "interpreted"), ("timer", "baseline"), ("timer", "all"), ("ptrace", "all")])
def test_each_sample_has_its_true_stack_or_a_mark(hv, node, mode, tier):
    hv.require_mode(mode)
    shutil.copy(SOURCES / "paths.js", hv.folder)
    flags = TIERS[tier] + (without_maglev(hv, node) if tier != "all" else [])
    result = hv.record("--mode", mode, *DENSE, "--", node, *flags, "paths.js", 0.6, under=as_nobody())
    stacks = {s: share for s, share in result.stacks("--frames", "language").items() if s[-1] in PATHS}
    marked = {s for s in stacks if s[0].startswith("[")}
    right = {s for s in stacks if s not in marked and s[-len(PATHS[s[-1]]) - 3 : -1] == ("main", "round", *PATHS[s[-1]])}
    whole = sum(stacks.values())
    samples = result.effective_samples(percent=whole)
    assert {stack[-1] for stack in right} == set(PATHS)
    wrong = set(stacks) - right - marked
    assert 100 * sum(stacks[s] for s in wrong) / whole <= bounds.at_most(0.1, samples), wrong
    if "does not say where it has inlined" not in result.finished.stderr:
        assert 100 * sum(stacks[s] for s in right) / whole >= bounds.at_least(99, samples), marked
    for function, marker in ("leaf1", "// hot"), ("inner", "// call"):
        lines = result.report("--view", "lines", "--function", function)["rows"]
        assert max(lines, key=lambda row: row["total_s"])["line"] == line_of(marker)


def test_every_form_of_function_has_its_name_file_and_line(hv, node):
    script = hv.folder / "my scenes é.mjs"
    script.write_bytes((SOURCES / "scenes.mjs").read_bytes().replace(b"\n", b"\r\n"))
    result = hv.record(*DENSE, "--analysis", "threading", "--", node, script)
    rows = result.functions("--limit", 10000)
    place = lambda name: (rows[name]["function_file"], rows[name]["function_line"])
    for name in "get area", "#secret", "later", "größe", "計算𠮷", "table.assigned", "inWorker":
        assert place(name) == (str(script), line_of(name, "scenes.mjs"))
    assert (place("evaluated"), place("shifted")) == (("<eval>", 1), ("template.js", 11))
    assert result.share("garbage", "v8::internal::Heap::CollectGarbage") > 0
    assert result.share("webAssembly", "[unnamed JIT code]") > 0
    assert "WebAssembly functions have names only" in str(result.report())
    assert "sleeper" in str(result.report("--view", "waits"))


def test_an_attached_interpreter_keeps_its_native_frames(hv, node):
    shutil.copy(SOURCES / "paths.js", hv.folder)
    target = hv.spawn(*as_nobody(), node, "--jitless", "paths.js", 60, stdout=subprocess.PIPE)
    target.stdout.readline()
    result = hv.record(*DENSE, "-d", 0.5, "-p", target.pid, under=as_nobody())
    in_leaves = lambda frames: [s for s in result.stacks("--frames", frames) if PATHS.keys() & set(s)]
    assert any(stack[-1].startswith("Builtins_") for stack in in_leaves("all"))
    assert in_leaves("mixed") and not any("Builtins_" in name for stack in in_leaves("mixed") for name in stack)


def test_collection_resumes_at_a_function(hv, node):
    script = """function warmUp() { while (process.cpuUsage().user < 2e5); }
        function serve() { for (;;) process.cpuUsage(); } warmUp(); serve();"""
    target = hv.spawn(node, "--no-opt", *without_maglev(hv, node), "-e", script)
    collection = Collection(hv, "--resume-at", "serve", "-p", target.pid)
    collection.ctl("status")
    wait_for(lambda: "serve" in collection.result.functions("--limit", 10000), "the function")
    target.kill()
    assert "warmUp" not in collection.finish().functions("--limit", 10000)


def test_short_baseline_functions_have_their_callers(hv, node):
    """Much of their time is in the builtin that makes their frames."""
    script = """function c(n) { return n; } function b(n) { return c(n); } function a(n) { return b(n); }
        function main() { while (process.cpuUsage().user < 4e5) for (let i = 0; i < 1e5; i++) a(i); } main();"""
    result = hv.record(*DENSE, "--", node, "--always-sparkplug", "--max-optimized-bytecode-size=0", *without_maglev(hv, node), "-e", script)
    stacks = result.stacks("--frames", "all")
    inside = {s: share for s, share in stacks.items() if "Builtins_BaselineOutOfLinePrologue" in s}
    own = lambda stack: "".join(name for name in stack if name in ("main", "a", "b", "c"))
    assert {own(s) for s in inside if s[0] == "_start"} <= {"", "main", "maina", "mainab", "mainabc"}
    assert sum(share for s, share in inside.items() if s[0] == "_start") > sum(inside.values()) / 4


if UNKNOWN := runtimes.programs("nodejs", "node", None).get("nodejs-16"):

    def test_an_unknown_version_is_said_to_be_unknown(hv):
        result = hv.record("--", UNKNOWN, SOURCES / "paths.js", 0.2)
        assert "V8 9.4 is a version that hotview does not know" in result.warnings()
        assert "leaf1" not in result.functions()
