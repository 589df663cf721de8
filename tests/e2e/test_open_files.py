"""A module's files are open only while they are needed, and running out of descriptors is said."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import machine
from support.hotview import process_state, wait_for
from support.open_files import open_files
from support.collection import Collection, both_modes, tell
from support.symbolize import split_off_debug_info

LIMIT = "the limit on open files (ulimit -n) was reached"

# Each program is deleted twenty turns after it ran, so that a busy machine has time to open it.
BUILD = """
for turn in $(seq 140); do
    cp "$1" "$turn-${1##*/}" && "./$turn-${1##*/}" 0.009
    rm -f ./"$((turn - 20))"-*
    set -- "$2" "$1"
done
rm [0-9]*
echo
read line
"""


def program(workloads, work):
    return workloads.build("plugin_main.c", f"-DWORK={work}", name=work)


def plugin(workloads, work):
    return workloads.build("plugin.c", "-shared", "-fPIC", f"-DWORK={work}", name="plugin.so")


def held(collection, text):
    """The descriptors and mappings of hotview whose paths hold the text."""
    pid = collection.process.pid
    paths = open_files(pid) + Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [path for path in paths if text in path]


def wait_until_let_go(collection, text):
    wait_for(lambda: not held(collection, text), lambda: f"{held(collection, text)} to be closed")


def start(hv, *arguments, **options):
    """Returns once the program has printed a line."""
    collection = Collection(hv, *arguments, stdin=subprocess.PIPE, **options)
    assert collection.process.stdout.readline(), collection.process.stderr.read()
    return collection


@contextlib.contextmanager
def stalled(collection):
    collection.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: process_state(collection.process.pid) == "T", "hotview to stop")
    yield
    collection.process.send_signal(signal.SIGCONT)


def modules(result):
    return result.report("--view", "trust", "--limit", "9999")["rows"]


def has_code(result, function):
    return len(result.report("--view", "assembly", "--function", function)["rows"]) > 3


@pytest.mark.sanitized
@both_modes
def test_a_build_of_more_programs_than_descriptors_keeps_its_names_and_no_file(hv, workloads, mode):
    machine.need(mode)
    programs = [program(workloads, work) for work in ("alpha", "omega")]
    limit = ["prlimit", f"--nofile={90 + 8 * os.cpu_count()}"]
    # Left to itself, the timer would sample programs this short in bursts, which pass some of them by.
    rate = ["-F", "997"] if mode == "timer" else []
    build = start(hv, "--mode", mode, *rate, "--", "sh", "-c", BUILD, "sh", *programs, under=limit)
    wait_until_let_go(build, "-alpha")
    wait_until_let_go(build, "-omega")
    result = build.finish(input="\n")
    rows = result.report("--view", "hotspots", "--limit", "9999")["rows"]
    ours = [row for row in rows if row["module"].endswith(("-alpha", "-omega"))]
    workers = [row for row in ours if row["function"] in ("alpha", "omega")]
    assert all(row["module"].endswith(row["function"]) for row in workers)
    assert len(workers) > 110
    assert sum(row["self_s"] for row in workers) > 0.9 * sum(row["self_s"] for row in ours)


@both_modes
def test_a_deleted_program_keeps_its_lines_and_its_code(hv, workloads, mode):
    machine.need(mode)
    split_off_debug_info(program(workloads, "alpha"), hv.folder / "t", hv.folder / "t/alpha.debug", link=True)
    script = "t/alpha 0.2; echo; read line; rm -r t; read line"
    collection = start(hv, "--mode", mode, "--", "sh", "-c", script)
    wait_for(lambda: held(collection, "alpha.debug"), "the debug file to be opened")
    tell(collection.process)
    wait_until_let_go(collection, "/t/alpha")
    result = collection.finish(input="\n")
    assert result.report("--view", "lines", "--function", "alpha")["rows"][0]["file"].endswith("plugin.c")
    assert has_code(result, "alpha")


@both_modes
def test_a_library_that_is_unloaded_and_deleted_is_closed_while_its_host_lives(hv, workloads, mode):
    machine.need(mode)
    library = shutil.copy(plugin(workloads, "alpha"), hv.folder)
    steps = [library, "load", "run", "0.2", "say", "wait", "unload", "wait"]
    collection = start(hv, "--mode", mode, "--", workloads.build("loader.c"), *steps)
    wait_for(lambda: held(collection, library), "the library to be opened")
    os.unlink(library)
    tell(collection.process)
    wait_until_let_go(collection, library)
    result = collection.finish(input="\n")
    assert result.share("main", "run", "alpha") >= result.at_least(90)


def test_a_program_that_is_closed_and_runs_again_is_one_row(hv, workloads):
    for number in range(60):
        shutil.copy("/bin/true", hv.folder / f"filler-{number}")
    script = '"$0" 0.1; sleep 0.2; for f in filler-*; do ./$f; done; echo; read line; "$0" 0.1'
    alpha = program(workloads, "alpha")
    collection = start(hv, "--", "sh", "-c", script, alpha)
    wait_until_let_go(collection, str(alpha))
    result = collection.finish(input="\n")
    rows = [row for row in result.report("--view", "hotspots")["rows"] if row["function"] == "alpha"]
    assert len(rows) == 1 and rows[0]["total_s"] > 0.15
    assert has_code(result, "alpha")


def test_a_later_program_with_the_same_path_and_inode_never_has_the_earlier_names(hv, workloads):
    machine.need("timer")
    script = 'echo; read line; cp "$0" t; ./t 0.1; rm t; cp "$1" t; echo; read line'
    programs = [program(workloads, work) for work in ("alpha", "omega")]
    collection = start(hv, "--mode", "timer", "--", "sh", "-c", script, *programs)
    with stalled(collection):
        tell(collection.process)
        collection.process.stdout.readline()
    result = collection.finish(input="\n")
    assert "omega" not in result.functions()
    assert "unnamed code of t: its file was deleted or replaced" in result.warnings()


def test_the_files_of_generated_code_are_closed_when_its_process_has_ended(hv, workloads):
    script = '"$0" map dumped dump dumped run 0.3; rm jit-*.dump; echo; read line'
    generator = workloads.build("generator.c")
    collection = Collection(hv, "--", "sh", "-c", script, generator, stdin=subprocess.PIPE)
    pid = collection.process.stdout.readline().strip()
    collection.process.stdout.readline()
    try:
        wait_for(lambda: "dumped" in collection.functions_so_far(), "the names")
        for name in (f"jit-{pid}.dump", f"perf-{pid}.map", f"/proc/{pid}/"):
            wait_until_let_go(collection, name)
    finally:
        os.unlink(f"/tmp/perf-{pid}.map")
    assert has_code(collection.finish(input="\n"), "dumped")


@both_modes
def test_when_descriptors_run_out_that_is_the_cause_shown(hv, workloads, mode):
    machine.need(mode)
    room = 50 + 8 * os.cpu_count()
    steps = []
    for number in range(room):
        steps += ["load-another", shutil.copy(plugin(workloads, "alpha"), hv.folder / f"p{number}.so")]
        steps += ["run", "0.01"]
    under = ["prlimit", f"--nofile={room}"]
    result = hv.record("--mode", mode, "--", workloads.build("loader.c"), "-", *steps, under=under)
    problems = {row["problem"] for row in modules(result) if row["module"].endswith(".so")}
    assert problems - {""} == {LIMIT, f"its debug info was not read: {LIMIT}"}
    assert LIMIT in result.warnings() and "--nofile" in result.finished.stderr
    assert result.report()["complete"] and result.report()["mode"] == mode


def test_many_programs_that_were_gone_too_soon_add_up_to_a_warning(hv, workloads):
    machine.need("timer")
    script = 'echo; read line; for n in $(seq 40); do cp "$0" t$n; ./t$n 0.01; rm t$n; done; echo'
    command = ["sh", "-c", script, program(workloads, "alpha")]
    collection = start(hv, "--mode", "timer", "--no-stacks", "--", *command)
    with stalled(collection):
        tell(collection.process)
        collection.process.stdout.readline()
    assert "files that could not be read, such as t" in collection.finish().warnings()


def test_no_limit_on_open_files_is_taken_for_something_else(hv, workloads):
    machine.need("timer")
    alpha = program(workloads, "alpha")
    for limit in range(8 + 2 * os.cpu_count(), 12 + 6 * os.cpu_count()):
        command = ["record", "--mode", "timer", "-o", f"{limit}.hv", "--", alpha, "0.02"]
        said = hv.run(*command, under=["prlimit", f"--nofile={limit}"], status=None).stderr
        assert "open files" in said or "no more files" in said, said
        assert "privileges" not in said and "stripped" not in said, said
