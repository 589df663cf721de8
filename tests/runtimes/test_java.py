"""Java's own frames, from each version of HotSpot."""

import subprocess

import pytest

from support import bounds, runtimes
from support.collection import both_modes
from support.hotview import DENSE, as_nobody
from support.workloads import SOURCES, require

java = runtimes.versions("openjdk", "java", "java")

PATHS = {
    "Paths.leaf1": ["Paths.outer", "Paths.inner"],
    "Paths.leaf2": ["Paths.recursive"] * 4,
    "Paths.leaf3": ["Paths.neverCompiled"],
    "Paths.leaf4": ["Paths.callback", "java.util.ArrayList.forEach", "Paths$$Lambda.accept", "Paths.lambda$callback$0"],
    "Paths.leaf5": ["Paths$Shape.<init>"],
    "Paths.leaf6": ["Paths.often"],
}
# The leaves stay apart, so that the address of a sample alone tells which one it is in.
COMMANDS = [f"-XX:CompileCommand={c}" for c in ("quiet", "dontinline,Paths::leaf*", "exclude,Paths::neverCompiled")]


def compile_java(hv, name):
    subprocess.run([require("javac"), "-nowarn", "--release", "8", "-d", hv.folder, SOURCES / name], check=True)


@pytest.mark.sanitized
@both_modes
def test_each_sample_has_its_true_stack_or_a_mark(hv, java, mode):
    hv.require_mode(mode)
    compile_java(hv, "Paths.java")
    result = hv.record("--mode", mode, *DENSE, "--", java, *COMMANDS, "Paths", 0.6, under=as_nobody())
    stacks = {s: share for s, share in result.stacks("--frames", "language").items() if s[-1] in PATHS}
    right = {s for s in stacks if list(s[:-1]) == ["Paths.main", "Paths.round", *PATHS[s[-1]]]}
    wrong = {s for s in stacks if s not in right and not s[0].startswith("[")}
    whole = sum(stacks.values())
    samples = result.effective_samples(percent=whole)
    assert {stack[-1] for stack in right} == set(PATHS)
    assert 100 * sum(stacks[s] for s in right) / whole >= bounds.at_least(99, samples), stacks
    assert 100 * sum(stacks[s] for s in wrong) / whole <= bounds.at_most(0.1, samples), wrong
    assert "no names" not in result.warnings()


def test_the_interpreter_keeps_its_stack_on_the_return_from_compiled_code(hv, java):
    compile_java(hv, "Paths.java")
    result = hv.record(*DENSE, "--", java, *COMMANDS, "-XX:CompileCommand=exclude,Paths::often", "Paths", 0.5)
    stacks = result.stacks("--frames", "language")
    marked = sum(share for s, share in stacks.items() if s[0].startswith("[") and s[-1].startswith("Paths."))
    assert result.share("Paths.main", "Paths.round", "Paths.often") > 10
    assert marked <= bounds.at_most(0.1, result.effective_samples()), stacks


@pytest.mark.parametrize("is_exact", [False, True])
def test_inlined_methods_that_may_be_mistaken_are_warned_of(hv, java, is_exact):
    compile_java(hv, "Paths.java")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"] * is_exact
    result = hv.record("--", java, "-Xbatch", *flags, "Paths", 0.4)
    assert ("may show under its neighbour" in result.warnings()) != is_exact
    assert not is_exact or result.share("Paths.outer", "Paths.inner", "Paths.leaf1") > 2
