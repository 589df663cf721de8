"""Lines and inlined calls, however the debug info is written and wherever it is kept."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest

from support.hotview import BUILD, needs_root
from support.llvm_symbolizer import disagreements
from support.symbolize import Answers, build_id, code_symbols, frame_commands, marked_line
from support.symbolize import output, split_off_debug_info, symbolize
from support.workloads import SOURCES, require

HOT_CHAIN = [
    ("innermost", str(SOURCES / "inlined.h"), marked_line("inlined.h", "HOT")),
    ("middle", str(SOURCES / "inlined.c"), marked_line("inlined.c", "CALLS_INNERMOST")),
    ("outer", str(SOURCES / "inlined.c"), marked_line("inlined.c", "CALLS_MIDDLE")),
]


def hot_address(program):
    """The hot line is most of its function."""
    outer = next(symbol for symbol in code_symbols(program) if symbol.name == "outer")
    return outer.address + outer.size // 2


def chain_of(answers):
    return [place[:3] for place in answers.chains[0]]


@pytest.fixture
def program(workloads):
    return workloads.build("inlined.c")


@pytest.mark.parametrize(
    "build",
    [
        "gcc -gdwarf-4 -fuse-ld=mold",
        "gcc -gdwarf-5 -gz -no-pie",
        "gcc -flto",
        "gcc -gz=zlib-gnu -static",
        "clang -gdwarf-4",
        "clang -gdwarf-5 -gz -fuse-ld=lld",
        "clang -flto -fuse-ld=lld",
        "clang -gline-tables-only -ffunction-sections -Wl,--gc-sections",
    ],
)
def test_the_chain_of_inlined_calls_is_the_same_in_every_build(workloads, build):
    compiler, *flags = build.split()
    program = workloads.build("inlined.c", *flags, compiler=compiler)
    assert chain_of(symbolize(program, [hot_address(program)])) == HOT_CHAIN


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf_is_followed_and_its_absence_is_stated(hv, compiler, version):
    program = hv.folder / "inlined"
    flags = ["-O2", version, "-gsplit-dwarf", "-c"]
    output(require(compiler), *flags, SOURCES / "inlined.c", cwd=hv.folder)
    output(compiler, "inlined.o", "-o", program, cwd=hv.folder)
    assert chain_of(symbolize(program, [hot_address(program)])) == HOT_CHAIN

    (hv.folder / "inlined.dwo").unlink()
    os.mkfifo(hv.folder / "inlined.dwo")
    answers = symbolize(program, [hot_address(program)])
    assert chain_of(answers) == [("outer", *HOT_CHAIN[0][1:])]
    assert "inlined.dwo is missing" in answers.status["problem"]


@pytest.mark.sanitized
def test_what_dwz_has_moved_is_found_and_its_absence_is_stated(hv, program):
    copies = [shutil.copy(program, hv.folder / name) for name in ("one", "two")]
    shared = hv.folder / "shared.debug"
    output(require("dwz"), "-m", shared, "-M", shared.name, *copies)
    assert chain_of(symbolize(copies[0], [hot_address(program)])) == HOT_CHAIN

    (hv.folder / "moved").mkdir()
    shared.rename(hv.folder / "moved/renamed")
    os.mkfifo(shared)
    answers = symbolize(copies[0], [hot_address(program)])
    assert answers.names == ["outer"] and "needs shared.debug" in answers.status["problem"]
    assert chain_of(symbolize(copies[0], [hot_address(program)], hv.folder / "moved")) == HOT_CHAIN


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "place, link",
    [
        ("inlined.debug", True),
        (".debug/inlined.debug", True),
        ("symbols/.build-id/{id:.2}/{rest}.debug", False),
        ("symbols/any folder/any name", False),
        (".cache/debuginfod_client/{id}/debuginfo", False),
    ],
)
def test_separate_debug_info_is_found(hv, program, place, link):
    id = build_id(program)
    debug_path = hv.folder / place.format(id=id, rest=id[2:])
    stripped = split_off_debug_info(program, hv.folder, debug_path, link)
    answers = symbolize(stripped, [hot_address(program)], hv.folder / "symbols", env=hv.environment)
    assert chain_of(answers) == HOT_CHAIN and answers.status["problem"] == ""


@pytest.mark.parametrize("flags, proof", [((), "build id"), (("-Wl,--build-id=none",), "checksum")])
def test_debug_info_of_another_build_is_refused_with_a_warning(hv, workloads, flags, proof):
    program = workloads.build("inlined.c", *flags)
    stripped = split_off_debug_info(program, hv.folder, hv.folder / "inlined.debug", link=True)
    assert chain_of(symbolize(stripped, [hot_address(program)])) == HOT_CHAIN

    output("objcopy", "--only-keep-debug", workloads.build("split.c"), hv.folder / "inlined.debug")
    answers = symbolize(stripped, [hot_address(program)])
    assert answers.names[0].startswith("inlined+0x")
    assert f"inlined.debug was refused: its {proof} differs" in answers.all("notice")[0]["notice"]


@pytest.mark.sanitized
def test_symbols_are_read_from_gnu_debugdata(hv, program):
    stripped = split_off_debug_info(program, hv.folder, hv.folder / "mini")
    output("objcopy", "--strip-debug", hv.folder / "mini")
    output(require("xz"), hv.folder / "mini")
    output("objcopy", f"--add-section=.gnu_debugdata={hv.folder}/mini.xz", stripped)
    assert symbolize(stripped, [hot_address(program)]).names == ["outer"]


def test_a_debug_link_to_a_fifo_does_not_hang(hv, program):
    stripped = split_off_debug_info(program, hv.folder, hv.folder / "inlined.debug", link=True)
    (hv.folder / "inlined.debug").unlink()
    os.mkfifo(hv.folder / "inlined.debug")
    assert "stripped" in symbolize(stripped, [hot_address(program)]).status["problem"]


@pytest.mark.sanitized
@needs_root
@pytest.mark.parametrize(
    "name, mode, is_read", [("[vdso]", 0o600, False), ("[vdso]", 0o644, True), ("own", 0o600, True)]
)
def test_a_link_in_the_vdso_leads_only_to_what_everybody_may_read(hv, program, monkeypatch, name, mode, is_read):
    """Our copy of the vDSO belongs to root, but the target may have written it."""
    debug = hv.folder / "linked.debug"
    split_off_debug_info(program, hv.folder, debug, link=True).rename(hv.folder / name)
    debug.chmod(mode)
    monkeypatch.chdir(hv.folder)
    assert symbolize(name, [hot_address(program)]).status["has_lines"] == is_read


def test_a_file_truncated_while_it_is_read_costs_only_its_lines(hv):
    program = shutil.copy(BUILD / "hotview", hv.folder / "victim")
    symbols = [symbol for symbol in code_symbols(program) if symbol.size][::10]
    first, *others = frame_commands(program, [symbol.address for symbol in symbols])
    truncate = f"run truncate -s 4096 {program}"
    answers = Answers(program, [first, "idle", truncate, *others, "code 2"])
    assert not any(name.startswith("victim+") for name in answers.names)
    assert "changed while it was being read" in answers.status["problem"]
    assert not answers.all("instruction")


@pytest.mark.sanitized
def test_every_frame_of_a_damaged_file_gets_an_answer(hv, workloads):
    program = workloads.build("names.cpp")
    addresses = [symbol.address + symbol.size // 2 for symbol in code_symbols(program)]
    commands = frame_commands(program, addresses)
    sound, damaged = program.read_bytes(), hv.folder / "damaged"
    chance = random.Random(1)
    for round in range(30):
        contents = bytearray(sound[: chance.randrange(len(sound))] if round % 5 == 0 else sound)
        whole = range(len(contents))
        for at in chance.choices(chance.choice([whole, whole[:2000], whole[-3000:]]), k=40):
            contents[at] = chance.randrange(256)
        damaged.write_bytes(contents)
        assert len(Answers(damaged, [*commands, "code 1", "code 9"]).chains) == len(commands)


@pytest.mark.sanitized
def test_a_file_for_an_unknown_processor_is_shown_by_offset(hv, program):
    contents = bytearray(program.read_bytes())
    contents[18] = 0xFF  # e_machine
    (hv.folder / "alien").write_bytes(contents)
    answers = Answers(hv.folder / "alien", frame_commands(program, [hot_address(program)]))
    assert answers.names == [f"alien+{hot_address(program):#x}"] and "damaged" in answers.status["problem"]


def test_debug_info_that_covers_little_is_pointed_out(hv):
    output("gcc", "-g", "-c", SOURCES / "namesake_other.c", "-o", hv.folder / "described.o")
    output("gcc", SOURCES / "inlined.c", hv.folder / "described.o", "-o", hv.folder / "mixed")
    start = hot_address(hv.folder / "mixed")
    assert "leaves out" in symbolize(hv.folder / "mixed", range(start, start + 9)).status["problem"]


def test_the_lines_of_discarded_code_do_not_leak_into_real_code(hv):
    unused = "volatile int v;\nvoid unused(void) {\n" + "v = v * 3 + 1;\n" * 1000 + "}\n"
    (hv.folder / "both.c").write_text(f'#include "{SOURCES}/inlined.c"\n{unused}')
    flags = ["-O1", "-g", "-ffunction-sections", "-Wl,--gc-sections"]
    output("gcc", *flags, "both.c", "-o", "both", cwd=hv.folder)
    start = hot_address(hv.folder / "both")
    chains = symbolize(hv.folder / "both", range(start, start + 64)).chains
    assert {chain[0][:3] for chain in chains} == {HOT_CHAIN[0]}


def test_cancelling_keeps_the_functions_and_says_so(program):
    answers = symbolize(program, [hot_address(program)], then=["cancel"])
    assert chain_of(answers) == [("outer", None, 0)]
    assert "cancelled" in answers.status["problem"]


def test_functions_are_named_before_lines_are_read(program):
    answers = symbolize(program, [hot_address(program)])
    assert [len(answers.places(record["chain"])) for record in answers.all("location")] == [1, 3]
    assert [r["progress"] for r in answers.all("progress")] == ["reading lines of inlined", ""]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_agrees_with_llvm_symbolizer(workloads, compiler):
    assert disagreements(workloads.build("names.cpp", compiler=compiler), 2000) == []


def test_hotview_itself_agrees_with_llvm_symbolizer():
    assert len(disagreements(BUILD / "hotview", 4000)) <= 8


def test_the_c_library_agrees_with_llvm_symbolizer():
    library = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    id = build_id(library)
    debug_file = Path(f"/usr/lib/debug/.build-id/{id[:2]}/{id[2:]}.debug")
    if not debug_file.exists():
        pytest.skip("libc6-dbg is not installed")
    assert len(disagreements(library, 4000, debug_file)) <= 8
