"""Asks the symbolizer about chosen addresses, through tests/rigs/symbolize."""

import json
import re
import subprocess
from collections import namedtuple

from support.hotview import BUILD, DEADLINE_S
from support.workloads import SOURCES

Place = namedtuple("Place", "function file line id")
Symbol = namedtuple("Symbol", "address size name")


def output(*command, **options):
    words = [str(word) for word in command]
    options = {"stdout": subprocess.PIPE, "errors": "replace", "timeout": DEADLINE_S, **options}
    return subprocess.run(words, check=True, **options).stdout


def code_symbols(program):
    lines = output("llvm-nm", "--defined-only", "--print-size", program).splitlines()
    rows = (line.split(" ", 3) for line in lines)
    return [
        Symbol(int(a, 16), int(size, 16), name) for a, size, kind, name in rows if kind in "tTwW"
    ]


def address_of(program, name):
    return next(symbol.address for symbol in code_symbols(program) if symbol.name == name)


def frame_commands(program, addresses):
    headers = output("readelf", "-lW", program)
    offset, start = re.search(r"LOAD +(\S+) (\S+).*R.E", headers).groups()
    return [f"frame {address - int(start, 16) + int(offset, 16)}" for address in addresses]


class Answers:
    """`chains` has the places of each frame, innermost first."""

    def __init__(self, program, commands, *symbol_dirs, env=None):
        rig = BUILD / "tests/rigs/symbolize/symbolize"
        text = output(rig, program, *symbol_dirs, input="\n".join(commands) + "\n", env=env or {})
        self.records = [json.loads(part) for part in text.split("\n\n") if part.strip()]
        self.files = {record["source_file"]: record["path"] for record in self.all("source_file")}
        self.functions = {record["function"]: record for record in self.all("function")}
        located = {record["location"]: record["chain"] for record in self.all("location")}
        self.chains = [self.places(located[frame]) for frame in sorted(located)]
        self.names = [chain[-1].function for chain in self.chains]
        self.status = self.all("status")[-1]

    def all(self, kind):
        return [record for record in self.records if kind in record]

    def places(self, chain):
        triples = zip(chain[::3], chain[1::3], chain[2::3])
        return [
            Place(self.functions[id]["name"], self.files.get(file), line, id)
            for id, file, line in triples
        ]


def symbolize(program, addresses, *symbol_dirs, then=(), env=None):
    return Answers(program, [*frame_commands(program, addresses), *then], *symbol_dirs, env=env)


def marked_line(source, mark):
    """The number of the workload's line that ends with the mark as a comment."""
    lines = (SOURCES / source).read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"/* {mark} */"))


def build_id(program):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", program))[1]


def split_off_debug_info(program, folder, debug_path, link=False):
    """Leaves a stripped copy of the program in the folder, and its debug info at the path."""
    stripped = folder / program.name
    debug_path.parent.mkdir(parents=True, exist_ok=True)
    output("objcopy", "--only-keep-debug", program, debug_path)
    output(
        "objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_path}"] * link, program, stripped
    )
    return stripped
