"""real_programs.py HOTVIEW [NAME...]: whole stacks and named samples in programs that we did not
write, under hotview with no flags and under perf at its best. Prints a Markdown table."""

import functools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
WORKLOADS = PROJECT / "tests" / "workloads"

PERF_RECORD = "perf record --no-buildid-cache -F 997 -m 16M".split()
PERF_SCRIPT = "perf script --no-inline --max-stack 4096 -F ip,sym,dso".split()
PERF_FRAME = re.compile(r"^\s*(\w+) (.*) \((.*)\)$", re.MULTILINE)
WHOLE_TARGET = 99
ROOT_NAMES = re.compile(
    r"(__libc_start_call_main|start_thread"
    r"|runtime\.(goexit|mstart|rt0_go|mcall|morestack|systemstack)(\.abi0)?)$"
)
ENTRY_CODE_SIZE = 96
MADE_UP_NAME = re.compile(r"^\[|\+0x[0-9a-f]+$")

SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 600000)
    select i, hex(randomblob(8)) h from n; create index by_h on t(h);
    select count(*) from t a join t b on a.h = b.h; select count(distinct substr(h, 1, 5)) from t;"""


@dataclass
class Program:
    title: str
    command: str  # Split at spaces; {workloads}, {project} and {folder} are filled in.
    last_arguments: list = field(default_factory=list)
    prepare: str = ""
    clients: tuple = ()  # Run beside the command, unprofiled, once it has made the file `socket`.


PROGRAMS = {
    "redis": Program(
        "redis-server",
        "redis-server --port 0 --unixsocket socket --save",
        [""],
        clients=(
            "redis-benchmark -s socket -q -P 16 -n 300000 -r 100000 -t set,get,lpush,zadd",
            "redis-cli -s socket shutdown nosave",
        ),
    ),
    "sqlite3": Program("sqlite3", "sqlite3 :memory:", [SQL]),
    "python3": Program("python3", "/usr/bin/python3 {workloads}/nested_map.py 2"),
    "g++": Program("`g++ -O2`", "g++ -O2 -c {workloads}/regex.cpp"),
    "clang": Program("`clang++ -O2`", "clang++ -O2 -c {workloads}/regex.cpp"),
    "make": Program(
        "`make -j2`",
        "make -j2 -B -C {project} BUILD={folder}",
        [f"{{folder}}/src/stream/{source.stem}.o" for source in PROJECT.glob("src/stream/*.c")],
    ),
    "openssl": Program("`openssl speed`", "openssl speed -seconds 1 -bytes 8192 rsa2048 sha256"),
    "xz": Program(
        "`xz -T2`",
        "xz -T2 --block-size=1MiB -kf input",
        prepare="dd if=/usr/bin/python3 of=input bs=1M count=6",
    ),
    "rustc": Program("`rustc -O`", "rustc -O {workloads}/word_counts.rs"),
    "rust": Program("Rust, release", "./word_counts", prepare="rustc -O {workloads}/word_counts.rs"),
    "go": Program("Go", "./goroutines 2", prepare="go build {workloads}/goroutines.go"),
    "node": Program("node", "node --perf-basic-prof {workloads}/reviver.js 2"),
    "java": Program(
        "java",
        "java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
        "WordCounts 1.5",
        prepare="javac -d . {workloads}/WordCounts.java",
    ),
}


def words(command, folder, more=()):
    places = {"workloads": WORKLOADS, "project": PROJECT, "folder": folder}
    return [word.format(**places) for word in [*command.split(), *more]]


def output(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def run_under(profiler, program, folder):
    command = [*profiler, "--", *words(program.command, folder, program.last_arguments)]
    with open(folder / "log", "w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        while program.clients and process.poll() is None and not (folder / "socket").exists():
            time.sleep(0.05)
        for client in program.clients:
            output(*words(client, folder), folder=folder)
        if process.wait() != 0:
            sys.exit(f"{profiler[0]} failed:\n{(folder / 'log').read_text()}")
    finally:
        process.terminate()


def remove_perf_map(folder):
    for path in re.findall(r"^/tmp/perf-\d+\.map$", (folder / "log").read_text(), re.MULTILINE):
        Path(path).unlink(missing_ok=True)


def read_report(hotview, name, folder):
    """The number of samples, and the percentages that are whole and named."""
    report = json.loads(output(hotview, "report", name, "--format", "json", folder=folder))
    times = [(row["self_s"], MADE_UP_NAME.search(row["function"])) for row in report["rows"]]
    named = sum(time_s for time_s, is_made_up in times if not is_made_up)
    whole = 1 - report["truncated_samples"] / report["samples"]
    return report["samples"], 100 * whole, 100 * named / sum(time_s for time_s, _ in times)


def measure_hotview(hotview, program, folder, *flags):
    run_under([hotview, "record", *flags, "-o", "result.hv"], program, folder)
    remove_perf_map(folder)
    return read_report(hotview, "result.hv", folder)


@functools.cache
def root_ranges(path):
    """The file offsets of a module's entry code and, in libc, of the code that starts a thread."""
    if not Path(path).is_file() or path.endswith(".map"):
        return []
    headers = output("readelf", "--program-headers", "--wide", path)
    entry = int(re.search(r"Entry point (\w+)", headers)[1], 16)
    ranges = [(entry, entry + ENTRY_CODE_SIZE)] if entry else []
    if "/libc.so" in path:
        frames = output("readelf", "--debug-dump=frames,no-follow-links", path)
        for start, end in re.findall(r"pc=(\w+)\.\.(\w+)\n  DW_CFA_undefined", frames):
            ranges.append((int(start, 16), int(end, 16)))
    offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E ", headers).groups()
    shift = int(offset, 16) - int(address, 16)
    return [(start + shift, end + shift) for start, end in ranges]


def is_root(offset, name, path):
    return ROOT_NAMES.match(name) or any(a <= int(offset, 16) < b for a, b in root_ranges(path))


def measure_perf(method, program, folder):
    """The percentages that are whole and named. Whatever perf adds above a root is forgiven."""
    run_under([*PERF_RECORD, "--call-graph", method], program, folder)
    stacks = map(PERF_FRAME.findall, output(*PERF_SCRIPT, folder=folder).split("\n\n"))
    stacks = [stack for stack in stacks if stack]
    whole = sum(any(is_root(*frame) for frame in stack[-3:]) for stack in stacks)
    named = sum(stack[0][1] != "[unknown]" for stack in stacks)
    return 100 * whole / len(stacks), 100 * named / len(stacks)


def table_cells(hotview, program, folder):
    tool = (program.prepare or program.command).split()[0]
    if not shutil.which(tool):
        return [f"{tool} is not installed"]
    if program.prepare:
        output(*words(program.prepare, folder), folder=folder)
    samples, whole, named = measure_hotview(hotview, program, folder)
    whole_by_pointers, _ = measure_perf("fp", program, folder)
    remove_perf_map(folder)
    whole_by_copy, perf_named = measure_perf("dwarf,65528", program, folder)
    _, same_whole, same_named = read_report(hotview, "perf.data", folder)
    remove_perf_map(folder)
    shares = whole, max(whole_by_pointers, whole_by_copy), same_whole, named, perf_named, same_named
    cells = [f"{share:.1f}" for share in shares]
    if whole < WHOLE_TARGET:
        _, whole, _ = measure_hotview(hotview, program, folder, "--mode", "ptrace")
        cells[0] += f" (ptrace: {whole:.1f})"
    return [f"{samples:,}", *cells]


def main(hotview, *names):
    if unknown := set(names) - set(PROGRAMS):
        sys.exit(f"No program is called {unknown.pop()}. They are: {' '.join(PROGRAMS)}")
    print("| Program | Samples | Whole % | perf | Same samples | Named % | perf | Same samples |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in names or PROGRAMS:
        with tempfile.TemporaryDirectory(prefix="hotview-real-") as folder:
            cells = table_cells(Path(hotview).resolve(), PROGRAMS[name], Path(folder))
        print("|", " | ".join([PROGRAMS[name].title, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
