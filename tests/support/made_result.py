"""Reads and writes results by hand, from docs/format.md, so that every figure on a screen is known."""

import itertools
import random
import re
import struct
import zlib

import zstandard

TYPES = """run fact verdict event event_scale process process_exit thread thread_exit module
module_status frame stack sample source_file function location usage state loss mark notice failure
end wait instruction stack_frame runtime branches memory_access thread_state health
resident allocation free call sample_table sample_run""".split()
MS = 1_000_000
START_NS = 1_700_000_000 * 10**9
COLLECTING, PAUSED, FINISHING = range(3)
NANOSECONDS, CYCLES, INSTRUCTIONS, OCCURRENCES = range(4)
LANGUAGES = {".py": 1, "[python]": 1, ".java": 2, ".js": 3, ".rb": 4, ".php": 5}
UNREAD = {"[late]": 12, "[unsound]": 13}
MODULE_KINDS = {"[kernel]": 1, "[jit]": 2, "[unknown]": 3, "[truncated]": 4}


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(value):
    if isinstance(value, str):
        value = value.encode(errors="surrogateescape") + b"\0" if value else b""
    return varint(len(value)) + value if isinstance(value, bytes) else varint(int(value))


def take_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def table_samples(body):
    """The body that each would have as a record."""
    _, at = take_varint(body, 0)
    count, at = take_varint(body, at)
    start_ns, at = take_varint(body, at)
    columns = []
    for _ in "time step", "thread", "cpu", "stack", "event", "weight":
        base, at = take_varint(body, at)
        width, at = take_varint(body, at)
        columns.append([base + int.from_bytes(body[at + i * width :][:width], "little") for i in range(count)])
        at += count * width
    columns[0] = [start_ns + passed_ns for passed_ns in itertools.accumulate(columns[0])]
    return (b"".join(varint(cell % 2**64) for cell in row) for row in zip(*columns))


def read_records(data):
    """Each record's type and body, by the specification alone."""
    assert data[:8] == b"\x89HOTVIEW"
    expand = {1: zlib.decompress, 2: zstandard.decompress, 3: zstandard.decompress}[int.from_bytes(data[8:12], "little")]
    data = data[12:]
    while data:
        stored, size, checksum = struct.unpack_from("<III", data)
        payload = data[12 : 12 + stored]
        assert zlib.crc32(data[:8] + payload) == checksum
        payload, data, at = expand(payload) if stored < size else payload, data[12 + stored :], 0
        while at < size:
            kind, at = take_varint(payload, at)
            length, at = take_varint(payload, at)
            body, at = payload[at : at + length], at + length
            if kind == TYPES.index("sample_table") + 1:
                samples = table_samples(body)
            elif kind == TYPES.index("sample_run") + 1:
                yield from ((TYPES.index("sample") + 1, next(samples)) for _ in range(take_varint(body, 0)[0]))
            else:
                yield kind, body


def sample_weights(data):
    def weight(body):
        value = at = 0
        for _ in "time", "thread", "cpu", "stack", "event", "weight":
            value, at = take_varint(body, at)
        return value

    return [weight(body) for kind, body in read_records(data) if TYPES[kind - 1] == "sample"]


class MadeResult:
    """A run on 4 CPUs in which one thread at a time is busy.

    A stack is written from its root, as "main;lookup@dict.c:12;hash+mix@hash.h:3;libc.so.6!memcmp":
    `module!` where that is not the program, `@file:line` where known, and `+` before a function
    that is inlined into the one before it. Parameters follow a name after ` (`.
    A language's function is "/srv/app.py!handle:10@12": it starts at line 10 and runs line 12.
    """

    def __init__(
        self,
        program="server",
        mode=3,
        events=(("cpu-clock", NANOSECONDS),),
        analysis=0,
        whole_system=False,
        host="web-3",
        start_ms=0,
        flight=(),
    ):
        self.blocks, self.data, self.ids, self.program = [], bytearray(), {}, program
        self.now = self.cpu = self.collected = 0
        target = f"{program} (4121)"
        self.add("run", "0.1.0", START_NS + start_ms * MS, host, 4, mode, 0, analysis, 1000, True,
                 True, 1 + whole_system, target, "hotview -p 4121", 0, *flight)  # fmt: skip
        for index, (name, unit) in enumerate(events):
            self.add("event", index, name, unit, 0)
        self.add("state", 0, COLLECTING, False)

    def add(self, kind, *fields):
        """Any record, with its fields in order."""
        body = b"".join(map(field, fields))
        self.data += varint(TYPES.index(kind) + 1) + varint(len(body)) + body

    def define(self, kind, key, *fields):
        known = self.ids.setdefault(kind, {})
        if key not in known:
            known[key] = len(known) + 1
            self.add(kind, known[key], *fields)
        return known[key]

    def thread(self, name=None, process=None):
        process, name = process or self.program, name or process or self.program
        pid = 4121 + 100 * len(self.ids.get("process", ()))
        owner = self.define("process", process, 0, pid, 0, process, process, "", pid == 4121)
        return self.define(
            "thread", (process, name), 0, owner, 4121 + len(self.ids.get("thread", ())), name
        )

    def module(self, name):
        path = f"/usr/lib/{name}" if name.startswith("libc.") else f"/srv/{name}"
        return self.define("module", name, MODULE_KINDS.get(name, 0), name, path)

    def place(self, module, text):
        text, _, where = text.partition("@")
        name, bracket, parameters = text.partition(" (")
        path, _, line = where.partition(":")
        file = self.define("source_file", path, path) if path else 0
        fields = (module, name, file, 1 if file else 0, False, bracket.strip() + parameters)
        return [self.define("function", (module, text), *fields), file, int(line or 0)]

    def language_frame(self, text, language):
        path, _, call = text.partition("!")
        name, start, line = re.fullmatch(r"(.*?)(?::(\d+)@(\d+))?", call).groups("0")
        real_path = "" if path.startswith("[") else path
        module = self.define("module", path, 5, path.rpartition("/")[2], real_path, language)
        file = self.define("source_file", path, path) if real_path else 0
        function = self.define("function", (module, name, start), module, name, file, int(start), False, "")
        frame = self.define("frame", text, module, function << 32 | int(line))
        self.add("location", frame, b"".join(map(varint, (function, file, int(line)))))

    def frame(self, text):
        if text in UNREAD:
            return self.define("frame", text, self.module("[truncated]"), UNREAD[text])
        for ending, language in LANGUAGES.items():
            if f"{ending}!" in text and text not in self.ids.get("frame", ()):
                self.language_frame(text, language)
        if text not in self.ids.get("frame", ()):
            module_name, _, calls = text.rpartition("!")
            module = self.module(module_name or (text if text in MODULE_KINDS else self.program))
            offset = 1 if text in MODULE_KINDS else 0x1000 + 16 * len(self.ids.get("frame", ()))
            frame = self.define("frame", text, module, offset)
            if text not in MODULE_KINDS:
                chain = [n for call in reversed(calls.split("+")) for n in self.place(module, call)]
                self.add("location", frame, b"".join(map(varint, chain)))
        return self.ids["frame"][text]

    def stack(self, text):
        stack = 0
        for frame in map(self.frame, text.split(";")):
            stack = self.define("stack", (stack, frame), stack, frame)
        return stack

    def idle(self, ms, busy=False, collected=False):
        self.now += ms * MS
        self.cpu += ms * MS * busy
        self.collected += ms * MS * collected
        self.add("usage", self.now, self.cpu, self.collected, 0)

    def run(self, stack, ms, thread=None, process=None, weights=(MS,)):
        """One sample a millisecond for each event, with these weights."""
        ids = self.thread(thread, process), 0, self.stack(stack)
        for tick in range(ms):
            for event, weight in enumerate(weights):
                self.add("sample", self.now + tick * MS, *ids, event, weight)
        self.idle(ms, busy=True, collected=True)

    def pause(self, ms):
        self.add("state", self.now, PAUSED, False)
        self.idle(ms, busy=True)
        self.add("state", self.now, COLLECTING, False)

    def end_block(self):
        sizes = struct.pack("<II", len(self.data), len(self.data))
        self.blocks.append(sizes + struct.pack("<I", zlib.crc32(sizes + self.data)) + self.data)
        self.data = bytearray()

    def save(self, path, ended=True, reason=2):
        if ended:
            self.add("state", self.now, FINISHING, False)
            self.add("end", self.now, reason)
        self.end_block()
        path.write_bytes(b"\x89HOTVIEW" + struct.pack("<I", 1) + b"".join(self.blocks))
        return path


def server_result():
    """Two seconds of a small key-value server, in two threads."""
    made = MadeResult()
    serve = "main@server.c:90;serve@server.c:41"
    made.run(f"{serve};get@db.c:20;dict_find@dict.c:512", 600)
    made.run(f"{serve};get@db.c:20;dict_find@dict.c:515+hash@hash.h:7", 300)
    made.run(f"{serve};expire@db.c:77;dict_find@dict.c:512", 200)
    made.run(f"{serve};get@db.c:20;dict_find@dict.c:518;libc.so.6!memcmp", 240)
    made.run(f"{serve};reply@net.c:33;libc.so.6!write;[kernel]!tcp_sendmsg", 160)
    made.run("libc.so.6!start_thread;save@disk.c:8;libzip.so!deflate", 500, thread="saver")
    return made


def many_stacks(count):
    """Each has one sample, and 12 frames out of 2,000 functions."""
    made, choices = MadeResult(), random.Random(1)
    frames, thread, last = [made.frame(f"function_{number}") for number in range(2000)], made.thread(), 0
    chain = []
    for tick in range(count):
        del chain[11 - int(choices.expovariate(0.5)) % 12 :]
        while len(chain) < 12:
            last += 1
            made.add("stack", last, chain[-1] if chain else 0, choices.choice(frames))
            chain.append(last)
        made.add("sample", tick * MS, thread, 0, last, 0, MS)
    made.idle(count, busy=True, collected=True)
    return made
