"""For each fuzz target, a function of its name that yields sound inputs to start from."""

import random
import struct
import subprocess
import zipfile
from pathlib import Path

from support import made_perf_data as perf
from support import pdb_files
from support.hotview import BUILD, PROJECT, process_state, wait_for
from support.made_accesses import contended_result, source
from support.made_etl import busy_trace
from support.made_latency import slow_server
from support.made_memory import growing_server
from support.made_python import python_result
from support.made_result import TYPES, field, read_records, varint
from support.made_shop import shop_result
from support.runtimes import programs
from support.workloads import SOURCES, require

PROBE_BEGIN, PROBE_END, LISTED, LIST_END, OUTPUT, PROGRESS, SAVING, COMPLETIONS = range(64, 72)
RENEWED, HEARTBEAT, STDOUT, STDERR, STDIN_TAKEN, CONTROL_ANSWER = range(88, 94)
START = 98
SIZE_LIMIT = 16384


def record(kind, *fields):
    return varint(kind) + field(b"".join(map(field, fields)))


def thinned(path):
    """A result's records, with few of the kinds that there are many of."""
    every = {"sample": 60, "memory_access": 37, "instruction": 1 if path.name == "shop.hv" else 40, "fact": 8}
    records = enumerate(read_records(path.read_bytes()))
    kept = (varint(kind) + field(body) for at, (kind, body) in records if at % every.get(TYPES[kind - 1], 1) == 0)
    return b"".join(kept)


def result(hv):
    yield thinned(shop_result(hv.folder))
    yield thinned(shop_result(hv.folder)) + b"".join(
        record(TYPES.index("branches") + 1, 10**8, 1, 2, 0, bytes([3, 1, 2, 2, 3, 37, 3, 1, 46, 2, 4, 6, 4, 2, 4]))
        for _ in range(2)
    )
    yield thinned(contended_result().save(hv.folder / "accesses.hv"))
    yield thinned(slow_server().save(hv.folder / "latency.hv"))
    yield thinned(growing_server().save(hv.folder / "memory.hv"))
    yield thinned(python_result().save(hv.folder / "python.hv"))
    yield from map(thinned, sorted((PROJECT / "tests" / "fixtures").glob("*.hv")))


screens = result


def agent(hv):
    options = b"duration\0001m30s\0rate\0004k\0data-limit\0001.5G\0mode\0timer\0paused\0\0attach\0a,7\0"
    yield b"".join([
        record(RENEWED), record(START, options, 80, 24, "ma"), record(PROBE_BEGIN),
        record(TYPES.index("fact") + 1, "machine", "Machine", "CPU", "4"), record(PROBE_END),
        record(LISTED, 7, 500, "me", "running", "a", "a -v", True), record(LIST_END),
        record(COMPLETIONS, b"main\0malloc\0"), record(SAVING, "elsewhere.hv"), record(HEARTBEAT),
        record(STDOUT, b"out"), record(STDERR, b"err"), record(STDIN_TAKEN), record(OUTPUT, b"text"),
        record(CONTROL_ANSWER, "+paused"), record(PROGRESS, 3, "reading"), next(result(hv)),
    ])  # fmt: skip


def perf_recordings():
    chain = perf.words(5, perf.KERNEL_CHAIN, 2**64 - 2**30, perf.USER_CHAIN, 0x1100, 0x9100)
    stack = perf.words(32, 0x1200, 0x7000, 0x9200, 0, 32)
    forms = [
        ({}, {}),
        ({"fields": "identifier ip tid time cpu period chain"}, {"chain": chain}),
        ({"fields": "ip tid time addr id weight source"},
         {"addr": 0x5008, "weight": 90, "source": source(["hit", "l3"], snoop=["hitm"])}),
        ({"fields": "ip tid time id read", "read_format": 12}, {"read": perf.words(2, 5, 100, 7, 101)}),
        ({"fields": "ip tid time id raw branches regs stack", "registers": 0xFF0FFF},
         {"raw": perf.pair(4, 0), "branches": perf.words(1, 1, 2, 3), "stack": stack,
          "regs": perf.words(2, *[0x7000] * 8, 0x1100, *[0] * 11)}),
    ]  # fmt: skip
    for settings, fields in forms:
        made = perf.MadePerfData((("cycles", perf.HARDWARE, 0), ("instructions", perf.HARDWARE, 1)), **settings)
        made.map("[kernel.kallsyms]_text", 2**64 - 2**31, 2**31 - 1, pid=2**32 - 1, misc=perf.KERNEL)
        made.name("shop", is_exec=True)
        made.map("/absent/shop", 0x1000, build_id=bytes(range(20)))
        made.map("/absent/libzip.so", 0x3000, inode=7)
        made.map("//anon", 0x9000)
        made.list_build_id("/absent/libzip.so", bytes(range(1, 21)))
        made.fork(perf.PID + 1)
        made.sample(0x1100, **fields)
        made.end_round()
        made.add(2, perf.words(100, 3))
        made.sample(0x9100, pid=perf.PID + 1, event=1, **fields)
        made.sample(2**64 - 2**30, misc=perf.KERNEL, **fields)
        made.exit(perf.PID + 1)
        yield made


def perf_records(hv):
    return {made.attrs[0] + record for made in perf_recordings() for record in made.records}


def perf_data(hv):
    for made in perf_recordings():
        yield made.file_form()
        yield made.pipe_form()
        # A Zstandard frame of one stored block, in which changes still reach the records.
        records = b"".join(made.records)
        frame = b"\x28\xb5\x2f\xfd\0\x50" + (len(records) << 3).to_bytes(3, "little") + records
        made.records = [perf.record(81, frame)]
        yield made.file_form()


def etl(hv):
    made = busy_trace()
    made.image(0, 0x10000, "a.dll", pdb=("a.pdb", "1" * 32))
    made.sample(50, 0x5008, 0x10010)
    yield made.bytes()
    yield made.bytes(compresses=True)
    with zipfile.ZipFile(hv.folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.etl", made.bytes())
    yield (hv.folder / "a.zip").read_bytes()


def pdb(hv):
    """With the smallest blocks that there are, it fits the limit on size."""
    library = pdb_files.build_library(hv.folder, "__declspec(dllexport) int twice(int n) { return 2 * n; }")
    streams = pdb_files.streams_of(library.with_suffix(".pdb").read_bytes())
    yield pdb_files.pdb_from([stream if len(stream) < 2000 else b"" for stream in streams])


def jit(hv):
    yield b"7f0000001000 40 LazyCompile:*main app.js:1\n0x7f0000001020 0x2000\tinner\r\n"
    hv.finish(hv.spawn(hv.workloads.build("generator.c"), "dump", "first", "dump", "second"))
    dump = next(hv.folder.glob("jit-*.dump")).read_bytes()
    address = struct.unpack_from("<Q", dump, 56)[0]
    yield dump + perf.pair(1, 64) + perf.words(0, 0, 0x5000, address, 0x5000, 11, 2)


def elf_names(hv):
    yield hv.workloads.build("kernel_code.c", "-shared", "-fPIC", "-nostdlib", "-g0", "-Wl,--build-id,-z,noseparate-code").read_bytes()


def kernel_module(hv):
    for flag in "-gz=none", "-gz":
        yield hv.workloads.build("kernel_code.c", "-r", "-nostdlib", flag).read_bytes()


def line_table(hv):
    for flag in "-gdwarf-3", "-gdwarf-5":
        program = hv.workloads.build("inlined.c", flag)
        subprocess.run(["objcopy", "--dump-section=.debug_line=lines", program, "copy"], cwd=hv.folder, check=True)
        yield (hv.folder / "lines").read_bytes()


def proc_text(hv):
    for name in "self/stat", "self/status", "self/maps", "self/cmdline", "self/cgroup", "cpuinfo":
        yield Path("/proc", name).read_bytes()[:2000]
    yield b"0::/system.slice/docker-" + b"0123456789abcdef" * 4 + b".scope\n1:cpu:/lxc/web\n"
    yield b"202 0x7f10 0x80 0x0 0x0 0x0 0x0 0x7ffc1000 0x7f2000\n"
    yield b"0-3,8\n"
    yield b"ffff1000 T _stext\nffff1000 t poll\nffff1040 t poll.cold\nffff1100 D data\nffffa000 t poll\t[nic]\n"


def control(hv):
    for verb in "pause resume mark begin end overflow continue status stop".split():
        yield f"{verb} 1000 4121 loading".encode()
    yield b"enable\ndisable\nping\0snapshot\nevlist -v\nstop\n"


def unwinder(hv):
    chance = random.Random(1)
    for settings in range(64):
        words = (chance.getrandbits(56) | chance.choice((1, 1, 2)) << 56 for _ in range(96))
        yield bytes([settings]) + perf.words(*words)


WAITING_PYTHON = """
import gc, sys
def größe(): yield print(flush=True), sys.stdin.read()
class 計算:
    def __del__(self): list(größe())
def collect():
    cycle = 計算(); cycle.own = cycle; del cycle
    gc.collect()
collect()
"""
WAITING_RUBY = "def wait; puts; $stdout.flush; $stdin.read; end; [1].each { Thread.new {}.join; wait }"
WAITING_PHP = 'class A { static function wait() { echo "\\n"; fgets(STDIN); } } array_map("A::wait", [1]);'
# For each reader: programs that print a line and then wait, and how the runtime's file is named.
WAITING_RUNTIMES = [
    (programs("python", "python", "/usr/bin/python3", ["2.7", "3.7"]), ["-Sc", WAITING_PYTHON], "python3"),
    (programs("ruby", "ruby", "/usr/bin/ruby"), ["--disable-gems", "-e", WAITING_RUBY], "libruby"),
    (programs("php", "php", "/usr/bin/php"), ["-nr", WAITING_PHP], "php"),
]


def runtimes(hv):
    folder = hv.folder / "runtimes"
    folder.mkdir()
    commands = [([path, *rest], name) for found, rest, name in WAITING_RUNTIMES for path in found.values()]
    for number, (command, name) in enumerate(commands):
        target = hv.spawn(*command, stdin=subprocess.PIPE)
        target.stdout.readline()
        wait_for(lambda: process_state(target.pid) == "S", "the runtime to wait")
        maps = [line.split() for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()]
        first = next(words for words in maps if name in Path(words[-1]).name)
        (folder / str(number)).symlink_to(first[-1])
        is_fixed = Path(first[-1]).read_bytes()[16] == 2
        bias = 0 if is_fixed else int(first[0].split("-")[0], 16)
        registers = Path(f"/proc/{target.pid}/syscall").read_text().split()[-2:]
        arguments = map(str, [number, target.pid, bias, *registers])
        yield subprocess.check_output([BUILD / "tests/fuzz/runtimes", "seed", *arguments], cwd=folder)


def sleeping_runtimes(hv):
    """Commands whose threads soon sleep below frames of their language, and the name of the runtime's file."""
    subprocess.run([require("javac"), "-nowarn", "--release", "8", "-d", hv.folder, SOURCES / "Scenes.java"], check=True)
    compiled = ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Scenes::*"]
    for java in programs("openjdk", "java", "java").values():
        yield [java, *compiled, "-cp", hv.folder, "Scenes", 0, "asleep"], "libjvm.so"
    script = "function inner() { console.log('asleep'); fs.readSync(0, Buffer.alloc(1)) }; [1].map(() => inner())"
    yield [require("node"), "--always-sparkplug", "--interpreted-frames-native-stack", "-e", script], "node"


def runtime_steps(hv):
    folder = hv.folder / "steps"
    folder.mkdir()
    chance = random.Random(1)
    for number, (command, name) in enumerate(sleeping_runtimes(hv)):
        target = hv.spawn(*command, stdin=subprocess.PIPE)
        next(line for line in target.stdout if line == "asleep\n")
        wait_for(lambda: process_state(target.pid) == "S", "the runtime to wait")
        maps = [line.split() for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()]
        files = [words for words in maps if name in Path(words[-1]).name]
        first = next((words for words in files if "/lib" + name in words[-1]), files[0])
        (folder / str(number)).symlink_to(first[-1])
        with open(first[-1], "rb") as file:
            bias = 0 if file.read(17)[16] == 2 else int(first[0].split("-")[0], 16)
        code = [int(end, 16) for words in maps if "x" in words[1] and words[-1][0] != "[" for end in words[0].split("-")]
        calls = {task.name: (task / "syscall").read_text().split() for task in Path(f"/proc/{target.pid}/task").iterdir()}
        threads = [word for tid, call in calls.items() if len(call) > 2 for word in (tid, call[-2])]
        arguments = map(str, [number, target.pid, bias, min(code), max(code), *threads])
        image = subprocess.check_output([BUILD / "tests/fuzz/runtime_steps", "seed", *arguments], cwd=folder)
        (folder / f"{number}.image").write_bytes(image)
        for thread in range(8):
            yield bytes([number, thread, 0, thread, 0, 0, 0, 0]) + chance.randbytes(8 * thread)
