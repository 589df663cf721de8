"""Call stacks in the situations where profilers get them wrong."""

import os
import re
import subprocess
import sys

import pytest

from support import bounds, machine
from support.hotview import as_nobody
from support.workloads import SOURCES, require

FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
ANY = None  # Stands for one function whose name depends on the system's symbols.

on_x86 = machine.needs("x86-64")


class Stacks:
    """A recording in which every stack was checked: it fails if libunwind finds another."""

    def __init__(self, result, *filters):
        self.output = result.finished.stdout
        self.shares, self.summary = result.stacks(*filters), result.report(*filters)
        assert self.summary["samples"] >= 20

    def share(self, *chain, whole=None):
        """The percentage of time under these functions, each called straight by the one before."""

        def holds(stack):
            return any(
                all(wanted in (ANY, found) for wanted, found in zip(chain, stack[start:]))
                for start in range(len(stack) - len(chain) + 1)
            )

        return sum(
            share
            for stack, share in self.shares.items()
            if holds(stack) and whole in (None, not stack[0].startswith("[truncated"))
        )

    def assert_mostly(self, *chain, whole=True, percent):
        """The true share of such stacks is at least this."""
        least = bounds.at_least(percent, self.summary["samples"])
        assert self.share(*chain, whole=whole) >= least, self.shares

    def assert_always(self, *chain, whole=True, least=50):
        """The last function is hot, and these are its callers in every sample."""
        everywhere = self.share(chain[-1])
        assert everywhere > least, self.shares
        assert self.share(*chain, whole=whole) == pytest.approx(everywhere), self.shares


@pytest.fixture(params=["timer", "ptrace"])
def mode(request, hv):
    hv.require_mode(request.param)
    return request.param


@pytest.fixture
def record(hv, mode):
    def run(*command, options=(), filters=()):
        return Stacks(hv.record("--mode", mode, "-F", 997, "--check-unwinding", *options, "--", *command), *filters)

    return run


@pytest.fixture
def shape(record, workloads):
    def run(*arguments, flags=(), compiler=None, options=()):
        return record(workloads.build("stacks.c", *flags, compiler=compiler), *arguments, options=options)

    return run


@pytest.mark.parametrize(
    "compiler, linker, kind",
    [
        ("gcc", "bfd", "-no-pie"),
        ("gcc", "bfd", "-static"),
        ("gcc", "lld", "-pie"),
        ("gcc", "mold", "-static-pie"),
        ("clang", "bfd", "-pie"),
        ("clang", "lld", "-static"),
        ("clang", "mold", "-no-pie"),
    ],
)
def test_callers_are_the_same_from_every_toolchain(shape, compiler, linker, kind):
    require(f"ld.{linker}")
    stacks = shape("recursion", 2, flags=(f"-fuse-ld={linker}", kind), compiler=compiler)
    stacks.assert_always("_start", ANY, ANY, "main", "recursion", "recurse", "recurse", "hot")


def test_debug_frame_serves_where_there_is_no_eh_frame(shape):
    flags = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-gz")
    shape("recursion", 1, flags=flags).assert_always("main", "recursion", "recurse", "hot")


@pytest.mark.parametrize("depth", [40, 260])
def test_recursion_that_fills_8_to_60_kb_is_whole(shape, depth):
    shape("recursion", depth).assert_always("main", "recursion", *["recurse"] * depth, "hot")


def test_a_page_of_the_stack_that_was_never_touched_does_not_hide_the_callers(shape):
    # The samples before hotview has seen the first are truncated.
    assert shape("unused_buffer_in_thread").share("in_thread", "unused_buffer", whole=True) > 50


DEEP_SHAPES = [
    (("recursion", 500), ("main", "recursion", *["recurse"] * 500, "hot")),
    (("huge_frame",), ("main", "huge_frame", "hot")),
]


@pytest.mark.parametrize("arguments, chain", DEEP_SHAPES, ids=["500-frames", "128-kb-frame"])
def test_stacks_beyond_the_copy_are_whole_or_marked(shape, mode, arguments, chain):
    stacks = shape(*arguments)
    assert stacks.share("hot", whole=True) == pytest.approx(stacks.share(*chain, whole=True))
    if mode == "ptrace":
        stacks.assert_always(*chain)


@pytest.mark.parametrize("arguments, chain", DEEP_SHAPES, ids=["500-frames", "128-kb-frame"])
def test_stacks_that_cannot_be_completed_are_marked_with_the_remedy(hv, workloads, arguments, chain):
    hv.require_mode("timer")
    command = [workloads.build("stacks.c"), *arguments]
    under = hv.refusing("process_vm_readv")
    stacks = Stacks(hv.record("--mode", "timer", "--", *command, under=under))
    stacks.assert_always(*chain[1:][-250:], whole=False)
    assert stacks.summary["truncated_samples"] > stacks.summary["samples"] / 2
    (warning,) = [text for text in stacks.summary["warnings"] if "truncated" in text]
    # The kernel follows too few frame pointers for them to help with deep recursion.
    assert "--mode ptrace" in warning
    assert ("-fno-omit-frame-pointer" in warning) == ("huge_frame" in arguments)


@pytest.mark.sanitized
@on_x86
@pytest.mark.parametrize("arguments", [("0.15", "thread"), ("0.002",)], ids=["slow", "quick"])
def test_a_completed_stack_never_has_the_other_callers_frames(hv, workloads, arguments):
    hv.require_mode("timer")
    command = [workloads.build("deep_callers.c"), *arguments]
    stacks = Stacks(hv.record("--mode", "timer", "--", *command, under=as_nobody()))
    pairs = {(stack[stack.index("descend") - 1], leaf) for stack in stacks.shares
             for leaf in ("under_left", "under_right") if leaf in stack}  # fmt: skip
    assert not pairs & {("left", "under_right"), ("right", "under_left")}
    if "thread" in arguments:
        assert stacks.share("take_turns", whole=True) > 40


@pytest.mark.parametrize(
    "name, caller", [("huge_frame", "main"), ("huge_frame_in_thread", "in_thread")]
)
def test_frame_pointers_continue_a_stack_beyond_the_copy(shape, name, caller):
    shape(name, flags=FRAME_POINTERS).assert_always(caller, "huge_frame", "hot")


def test_time_in_the_vdso_has_its_callers(shape):
    stacks = shape("vdso")
    stacks.assert_always("main", "vdso")
    assert stacks.share("vdso", ANY, ANY) > 30


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_stub_is_named_and_has_its_callers(shape, mode, linker):
    flags = (f"-fuse-ld={linker}", "-no-pie", "-fno-pic", "-Wl,-z,lazy")
    # The signal that ends the program has a frame that is larger than a shortened copy.
    options = ("--stack-size", "64K") if mode == "timer" else ()
    shape("stub", flags=flags, options=options).assert_always("main", "stub", "getppid@plt")


@pytest.mark.parametrize("mode", ["ptrace"], indirect=True)
def test_both_sides_of_clone_are_whole(shape):
    stacks = shape("new_threads")
    assert not [stack for stack in stacks.shares if stack[0] == "[truncated]" and "clone" in stack[1]]
    stacks.assert_mostly(percent=96)


def test_prologues_and_epilogues_have_their_callers(shape):
    shape("prologue").assert_always("main", "prologue", "saves_registers", least=20)


@pytest.mark.sanitized
def test_a_callback_unwinds_through_the_c_library(shape):
    stacks = shape("callback")
    stacks.assert_always("compare", "hot")
    assert stacks.share("main", "callback") >= stacks.share("hot")


@pytest.mark.sanitized
def test_a_signal_handler_unwinds_into_the_interrupted_code(shape):
    stacks = shape("signal_handler")
    stacks.assert_always("main", "signal_handler", "interrupted", ANY, "handler", "hot")


def test_a_handler_on_an_alternate_stack_reaches_the_interrupted_code(shape, mode):
    stacks = shape("alternate_stack")
    stacks.assert_always("interrupted", ANY, "handler", "hot", whole=None)
    if mode == "ptrace":
        stacks.assert_mostly("main", "alternate_stack", "interrupted", percent=95)
    else:
        (warning,) = [text for text in stacks.summary["warnings"] if "truncated" in text]
        assert "alternate signal stack" in warning and "--mode ptrace" in warning


def test_frame_pointers_lead_off_an_alternate_stack(shape):
    stacks = shape("alternate_stack", flags=FRAME_POINTERS)
    stacks.assert_mostly("main", "alternate_stack", "interrupted", ANY, "handler", percent=95)


def test_a_fiber_has_its_own_whole_stack(shape):
    stacks = shape("fiber")
    stacks.assert_always("fiber_body", "hot")
    assert all(stack.index("fiber_body") == 1 for stack in stacks.shares if "hot" in stack)


@on_x86
@pytest.mark.parametrize("name", ["callback", "signal_handler"])
def test_musl_unwinds_without_unwind_data(shape, name):
    stacks = shape(name, compiler="musl-gcc")
    stacks.assert_always("hot")
    assert stacks.share("main", name) >= stacks.share("hot")


@on_x86
@pytest.mark.parametrize(
    "name, callees",
    [("recursion", ["recurse", "hot"]), ("signal_handler", ["interrupted", ANY, "handler", "hot"])],
)
def test_a_32_bit_target_has_whole_stacks(shape, name, callees):
    try:
        stacks = shape(name, flags=("-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"))
    except subprocess.CalledProcessError:
        pytest.skip("libc6-dev-i386 and gcc's 32-bit libraries are not installed")
    stacks.assert_always("main", name, *callees)


@pytest.fixture
def assembly(record, workloads):
    return lambda name: record(workloads.build("assembly.c", *FRAME_POINTERS), name)


@on_x86
@pytest.mark.sanitized
@pytest.mark.parametrize(
    "name, callees",
    [
        ("expression", ["expression"]),
        ("other_register", ["other_register", "hot"]),
        ("no_data", ["no_data"]),
        ("wrong_data", ["wrong_data"]),
        ("generated", [ANY, "hot"]),
    ],
)
def test_code_that_no_compiler_wrote_has_its_callers(assembly, name, callees):
    assembly(name).assert_always("main", "outer", "middle", *callees)


@on_x86
@pytest.mark.parametrize("name", ["opaque", "popped", "generated_opaque"])
def test_a_caller_that_cannot_be_known_is_not_guessed(assembly, name):
    stacks = assembly(name)
    stacks.assert_mostly(whole=False, percent=95)
    assert stacks.share("outer", "middle") == pytest.approx(stacks.share("outer", ANY))


def generated_frames(stacks, whole):
    """For each number of generated frames under middle, the share of such stacks."""
    shares = {}
    for stack, share in stacks.shares.items():
        count = sum("JIT" in name for name in stack)
        if count and whole != stack[0].startswith("[truncated"):
            assert not whole or stack[stack.index("outer") + 1] == "middle"
            shares[count] = shares.get(count, 0) + share
    return shares


@on_x86
@pytest.mark.sanitized
@pytest.mark.parametrize(
    "name, count",
    [("frameless", 1), ("sized", 1), ("stale", 1), ("leaf", 2), ("tail_call", 2), ("popped", 2)],
)
def test_generated_code_without_a_record_has_its_callers(assembly, name, count):
    stacks = assembly(f"generated_{name}")
    whole = generated_frames(stacks, whole=True)
    # Code that is first seen after its process has ended cannot be read.
    assert whole[count] >= bounds.at_least(90, stacks.summary["samples"]), stacks.shares
    assert max(whole) == count


@on_x86
def test_generated_code_that_cannot_be_read_does_not_hide_its_caller_unmarked(hv, workloads):
    hv.require_mode("timer")
    command = [workloads.build("assembly.c", *FRAME_POINTERS), "generated_leaf"]
    stacks = Stacks(hv.record("--mode", "timer", "--", *command, under=hv.refusing("process_vm_readv")))
    stacks.assert_mostly(whole=False, percent=95)
    assert any("may keep no frame record" in warning for warning in stacks.summary["warnings"])


@on_x86
@pytest.mark.parametrize("flag", ["-XX:+PreserveFramePointer", "-XX:-PreserveFramePointer"])
def test_compiled_java_methods_have_their_callers(hv, flag):
    names = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    hv.finish(hv.spawn(require("javac"), "-d", ".", SOURCES / "Nested.java"))
    stacks = Stacks(hv.record("--", require("java"), flag, "-XX:-Inline", "-Xbatch", *names, "Nested"))
    os.remove(stacks.output.strip())
    callers = {}
    for stack, share in stacks.shares.items():
        if "Nested.leaf" in stack[-1]:
            caller = "[truncated]" if stack[0] == "[truncated]" else stack[-2]
            callers[caller] = callers.get(caller, 0) + share
    assert set(callers) <= {"Nested.middle", "[truncated]"}
    samples = stacks.summary["samples"] * sum(callers.values()) / 100
    assert 100 * callers["Nested.middle"] / sum(callers.values()) >= bounds.at_least(90, samples)


@pytest.fixture
def goroutines(workloads, hv):
    def build(*flags):
        program = hv.folder / "goroutines"
        cache = {"GOCACHE": str(workloads.folder / "go-cache"), "CGO_ENABLED": "0"}
        command = [require("go"), "build", *flags, "-o", program, SOURCES / "goroutines.go"]
        hv.finish(hv.spawn(*command, env={**hv.environment, **cache}))
        return program

    return build


def test_a_goroutine_has_its_own_whole_stack(record, goroutines):
    stacks = record(goroutines(), 0.3)
    # The rest is the runtime's signal handler, which has a stack of its own.
    chain = ("main.work", "main.compute", "main.leaf")
    assert stacks.share(*chain, whole=True) == stacks.share("main.leaf", whole=True) > 20
    assert stacks.share("runtime.goexit") >= stacks.share(*chain) > 0.9 * stacks.share("main.leaf")


def test_a_stripped_go_program_has_whole_stacks(record, goroutines):
    stacks = record(goroutines("-ldflags=-s -w"), 0.3)
    # Not of all the time: on a busy machine the garbage collector spins, on a stack of its own.
    assert stacks.share("main.work", "main.compute", "main.leaf", whole=True) > 0.9 * stacks.share("main.leaf") > 0


def test_one_stack_holds_generated_and_native_code(record):
    stacks = record(require("node"), SOURCES / "reviver.js", 0.4, filters=["--frames", "all"])
    mixed = [
        share
        for stack, share in stacks.shares.items()
        if "_start" in stack and re.search(";parse;.*JsonParse.*;reviver", ";".join(stack))
    ]
    assert sum(mixed) > 30, stacks.shares


@on_x86
def test_python_trampolines_without_frame_pointers_have_their_callers(record, workloads):
    stacks = record(workloads.build("assembly.c", "-rdynamic"), "generated_trampoline")
    stacks.assert_always("main", "outer", "middle", ANY, "hot")


def test_openssl_assembly_unwinds(record):
    stacks = record(require("openssl"), "speed", "-seconds", 1, "-elapsed", "rsa2048")
    stacks.assert_mostly(percent=99.5)


def test_nearly_all_reach_the_entry_in_a_compiler(hv):
    command = [require("g++"), "-O2", "-c", SOURCES / "regex.cpp"]
    Stacks(hv.record("--check-unwinding", "-d", 2, "--", *command)).assert_mostly(percent=99)


def test_nearly_all_reach_the_entry_in_python_recursing_through_map(hv):
    result = hv.record("--check-unwinding", "--", sys.executable, SOURCES / "nested_map.py", 0.5)
    Stacks(result, "--frames", "native").assert_mostly("Py_BytesMain", percent=99)
