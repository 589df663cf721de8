"""Recordings name the code that really ran."""

import os
import re
import shutil
import subprocess

import pytest

from support.hotview import as_nobody, wait_for
from support.symbolize import address_of, marked_line, output, split_off_debug_info
from support.workloads import SOURCES, require


def plugin(workloads, name):
    return workloads.build("plugin.c", "-shared", "-fPIC", f"-DWORK={name}", name="plugin.so")


def self_pct(result, name, *arguments):
    return result.functions(*arguments).get(name, {"self_pct": 0})["self_pct"]


def hotspots(result, *arguments):
    return result.report("--view", "hotspots", *arguments)["rows"]


def start_repeating(hv, *steps, under=()):
    """A host that has loaded its plugin."""
    host = hv.spawn(*under, hv.workloads.build("plugin_host.c"), *steps, "repeat")
    assert host.stdout.readline().startswith("0x"), host.stderr.read()
    return host


@pytest.mark.sanitized
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_twice_inlined_line_and_its_function_get_their_share(hv, workloads, compiler):
    result = hv.record("--", workloads.build("inlined.c", compiler=compiler), "1")
    functions = result.functions()
    assert functions["innermost"]["self_pct"] == pytest.approx(75, abs=4)
    for caller in ("middle", "outer"):
        assert functions[caller]["total_pct"] == pytest.approx(75, abs=4)
        assert functions[caller]["self_pct"] < 4
    assert result.share("main", "outer", "middle", "innermost") == pytest.approx(75, abs=4)

    hot = result.report("--view", "lines", "--function", "innermost")["rows"][0]
    assert (hot["file"], hot["line"]) == (
        str(SOURCES / "inlined.h"),
        marked_line("inlined.h", "HOT"),
    )
    assert hot["self_pct"] == pytest.approx(75, abs=4)
    calls = result.report("--view", "lines", "--function", "outer")["rows"]
    totals = {(row["function"], row["line"]): row["total_pct"] for row in calls}
    for caller, mark in ("outer", "CALLS_MIDDLE"), ("middle", "CALLS_INNERMOST"):
        assert totals[caller, marked_line("inlined.c", mark)] == pytest.approx(75, abs=4)


@pytest.mark.parametrize("build", ["g++", "clang++", "g++ -g0"])
def test_each_cpp_function_is_one_readable_row(hv, workloads, build):
    compiler, *flags = build.split()
    rows = hotspots(hv.record("--", workloads.build("names.cpp", *flags, compiler=compiler)))
    hot = sorted(
        re.sub(r"(?<=weigh)\(.*", "", row["function"]) for row in rows if row["self_pct"] > 3
    )
    expected = ["cloned", "shop::Basket<long>::total", "shop::weigh", "shop::weigh", "spelling"]
    if flags:
        assert [name for name in hot if name in expected] == expected
    else:
        lambdas = {name for name in hot if re.fullmatch(r"main::.*::operator\(\)", name)}
        assert len(lambdas) == 2
        assert len([row for row in rows if row["function"].startswith("call<")]) == 2
        hot = [name for name in hot if name not in lambdas]
        assert hot == ["(anonymous namespace)::Hidden::both_ways", *expected]


@pytest.mark.parametrize("flag", ["-g", "-g0", "-flto"])
def test_static_functions_of_one_name_stay_two_rows(hv, workloads, flag):
    result = hv.record("--", workloads.build("namesake.c", str(SOURCES / "namesake_other.c"), flag))
    shares = [row["self_pct"] for row in hotspots(result) if row["function"].startswith("work")]
    assert shares == pytest.approx([67, 33], abs=8)


def test_rust_functions_are_demangled(hv):
    (hv.folder / "spin.rs").write_text(
        """mod shop { #[inline(never)] pub fn weigh<T: Copy>(item: T) {
            for _ in 0..200_000_000u64 { std::hint::black_box(item); } } }
        fn main() { shop::weigh(1u8); }"""
    )
    output(require("rustc"), "-O", "spin.rs", cwd=hv.folder)
    assert hotspots(hv.record("--", "./spin"))[0]["function"].startswith("spin::shop::weigh")


def test_a_stripped_go_program_keeps_its_names(hv):
    (hv.folder / "spin.go").write_text(
        """package main
        //go:noinline
        func cold(n int) int { for i := 0; i < 200000000; i++ { n = n*n + i }; return n }
        func main() { println(cold(3)) }"""
    )
    output(require("go"), "build", "-ldflags=-s -w", "spin.go", cwd=hv.folder)
    assert hotspots(hv.record("--", "./spin"))[0]["function"] == "main.cold"


def test_kernel_functions_are_named(hv):
    hv.require_mode("timer")
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("the kernel's addresses are hidden from this user")
    result = hv.record("--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60")
    in_kernel = [row for row in hotspots(result) if row["module"] == "[kernel]"]
    if not in_kernel:
        pytest.skip("this user may not sample the kernel")
    assert result.functions()["vfs_read"]["total_pct"] > 50


@pytest.mark.sanitized
def test_symbol_dir_names_a_saved_result(hv, workloads):
    program = workloads.build("inlined.c", "-no-pie")
    stripped = split_off_debug_info(program, hv.folder, hv.folder / "later/inlined.debug")
    result = hv.record("--", stripped, "0.4")
    stripped.unlink()
    assert self_pct(result, f"inlined+{address_of(program, 'outer'):#x}") > 60
    assert "inlined" in result.warnings()

    named = ["--symbol-dir", hv.folder / "later"]
    assert self_pct(result, "innermost", *named) > 60
    assert "inlined" not in result.warnings(*named)
    assert any(
        stack[-3:] == ("outer", "middle", "innermost")
        for stack in result.stacks(*named, "--within", "middle")
    )
    hot = result.report(*named, "--view", "lines", "--function", "innermost")["rows"][0]
    assert hot["line"] == marked_line("inlined.h", "HOT")
    code = result.report(*named, "--view", "assembly", "--function", "outer")["rows"]
    assert [row["line"] for row in code].count(marked_line("inlined.h", "HOT")) >= 64

    shutil.copy(workloads.build("split.c"), hv.folder / "later/inlined.debug")
    assert "build id differs" in result.warnings(*named)
    assert "nowhere" in hv.run("report", result.path, "--symbol-dir", "nowhere", status=1).stderr


def test_symbol_dir_adds_lines_to_functions_that_had_names(hv, workloads):
    program = workloads.build("inlined.c")
    output("objcopy", "--strip-debug", program, hv.folder / "lineless")
    result = hv.record("--", "./lineless", "0.2")
    named = ["--symbol-dir", program.parent]
    assert [row["function"] for row in hotspots(result, *named)].count("plain") == 1
    warm = result.report(*named, "--view", "lines", "--function", "plain")["rows"][0]
    assert warm["line"] == marked_line("inlined.c", "WARM")


def test_symbol_dir_names_a_saved_result_in_the_interface(hv, workloads, terminal):
    debug_path = hv.folder / "later/inlined.debug"
    result = hv.record(
        "--", split_off_debug_info(workloads.build("inlined.c"), hv.folder, debug_path), "0.2"
    )
    terminal.open(hv.program, "view", result.path, "--symbol-dir", debug_path)
    terminal.wait_for(r"innermost")


def test_a_library_overwritten_in_place_between_loads_keeps_both_sets_of_names(hv, workloads):
    shutil.copy(plugin(workloads, "alpha"), hv.folder)
    steps = ["load", "./plugin.so", "run", "0.2", "load", plugin(workloads, "other"), "run", "0.1"]
    steps += [
        "shell",
        f"cat {plugin(workloads, 'omega')} >plugin.so",
        "load",
        "./plugin.so",
        "run",
        "0.1",
    ]
    result = hv.record("--", workloads.build("plugin_host.c"), *steps)
    shares = [self_pct(result, name) for name in ("alpha", "other", "omega")]
    assert shares == pytest.approx([50, 25, 25], abs=8)


@pytest.mark.parametrize("mode", ["timer", "ptrace"])
def test_libraries_that_take_turns_at_one_address_get_their_own_shares(hv, workloads, mode):
    hv.require_mode(mode)
    steps = [
        "load",
        plugin(workloads, "alpha"),
        "run",
        "0.45",
        "load",
        plugin(workloads, "omega"),
        "run",
        "0.15",
    ]
    result = hv.record("--mode", mode, "--", workloads.build("plugin_host.c"), *steps)
    first, second = result.finished.stdout.split()
    assert first == second
    assert [self_pct(result, name) for name in ("alpha", "omega")] == pytest.approx([75, 25], abs=8)


@pytest.mark.parametrize(
    "rebuild", ["cp {} new.so && mv new.so plugin.so", "rm plugin.so && cp {} plugin.so"]
)
def test_a_library_rebuilt_during_the_run_keeps_both_sets_of_names(hv, workloads, rebuild):
    shutil.copy(plugin(workloads, "alpha"), hv.folder)
    steps = [
        "load",
        "./plugin.so",
        "run",
        "0.15",
        "shell",
        rebuild.format(plugin(workloads, "omega")),
    ]
    steps += ["run", "0.15", "load", "./plugin.so", "run", "0.15"]
    result = hv.record("--", workloads.build("plugin_host.c"), *steps)
    assert [self_pct(result, name) for name in ("alpha", "omega")] == pytest.approx([66, 33], abs=8)


def test_a_program_replaced_before_we_attach_has_its_old_names(hv, workloads):
    program = shutil.copy(workloads.build("split.c"), hv.folder / "server")
    target = hv.spawn(*as_nobody(), program, "60")
    wait_for(lambda: os.readlink(f"/proc/{target.pid}/exe") == str(program), "the exec")
    program.unlink()
    shutil.copy(workloads.build("inlined.c"), program)
    result = hv.record("-d", "0.5", "-p", target.pid, under=as_nobody())
    assert self_pct(result, "heavy") + self_pct(result, "light") > 90


@pytest.mark.parametrize("is_privileged", [True, False])
def test_a_library_replaced_before_we_attach_never_has_the_new_names(hv, workloads, is_privileged):
    if is_privileged and os.geteuid() != 0:
        pytest.skip("only root can open a deleted library")
    library = shutil.copy(plugin(workloads, "alpha"), hv.folder)
    host = start_repeating(hv, "load", library, under=as_nobody())
    os.unlink(library)
    shutil.copy(plugin(workloads, "omega"), library)
    result = hv.record("-d", "0.3", "-p", host.pid, under=() if is_privileged else as_nobody())
    # What the library does not export is not in the target's memory.
    unnamed = f"plugin.so+{address_of(plugin(workloads, 'alpha'), 'alpha'):#x}"
    assert result.share("run", "alpha" if is_privileged else unnamed) > 90
    assert self_pct(result, "alpha", "--symbol-dir", plugin(workloads, "alpha").parent) > 90


def test_a_target_in_another_mount_namespace_is_named_from_its_own_files(hv, workloads):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces cannot be made here")
    for side, name in (("ours", "omega"), ("theirs", "alpha")):
        folder = hv.folder / side
        split_off_debug_info(plugin(workloads, name), folder, folder / "plugin.debug", link=True)
    private = ["unshare", "--mount", "sh", "-c", 'mount --bind theirs ours && exec "$@"', "-"]
    host = start_repeating(hv, "load", hv.folder / "ours/plugin.so", under=private)
    assert self_pct(hv.record("-d", "0.3", "-p", host.pid), "alpha") > 90


@pytest.mark.sanitized
def test_odd_names_and_paths_stay_text(hv, workloads):
    library = hv.folder / os.fsdecode(b"a b;) '\xe6\xbc\xa2\xff\x1b[2J.so")
    name = os.fsdecode(b'f; (x) "\xe6\xbc\xa2\xff\x1b[31m')
    output("objcopy", f"--redefine-sym=alpha={name}", plugin(workloads, "alpha"), library)
    result = hv.record("--", workloads.build("plugin_host.c"), "load", library, "run", "0.2")
    hot = hotspots(result)[0]
    assert hot["function"].startswith('f; (x) "漢') and hot["module"].startswith("a b;) '漢")
    shown = [
        hv.run("report", result.path, "--format", format).stdout
        for format in ("text", "csv", "json")
    ]
    for text in (
        *shown,
        result.finished.stderr,
        hv.run("export", result.path, "--format", "folded").stdout,
    ):
        assert "漢" in text and "\x1b" not in text and "\udcff" not in text
    assert max(result.stacks().items(), key=lambda item: item[1])[0][-2] == "run"
