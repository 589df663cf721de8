"""Compares names, lines and inline chains with llvm-symbolizer's.

For any program: python3 -m support.llvm_symbolizer PROGRAM [DEBUG_FILE], from tests/."""

import json
import os
import random
import re
import sys

from support.symbolize import code_symbols, output, symbolize


def plain_word(name):
    """The function's own identifier, which the two tools spell alike."""
    name = re.sub(r"\.(cold|part|isra|constprop|llvm|lto_priv).*|::h[0-9a-f]{16}$", "", name)
    name = re.sub(r"\[abi:\w+\]|^__GI_", "", name)
    if re.search(r"\boperator\b", re.sub(r"<.*>", "", name)):
        return "operator"
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", name.replace("->", ""))) != name:
        name = shorter
    name = re.sub(
        r"\{\{?closure[^}]*\}+|(?<=call_once)::\{.*|\{\{vtable.shim\}\}",
        lambda m: "closure" * ("closure" in m[0]),
        name,
    )
    return name.rstrip(":").split("::")[-1].strip()


def disagreements(program, count, debug_file=None):
    """Of `count` random addresses in functions, those where the answers differ, each with both."""
    described = debug_file or program
    symbols = [symbol for symbol in code_symbols(described) if symbol.size]
    chance = random.Random(1)
    chosen = chance.choices(symbols, [symbol.size for symbol in symbols], k=count)
    addresses = [symbol.address + chance.randrange(symbol.size) for symbol in chosen]
    aliases = {}
    for symbol in symbols:
        aliases.setdefault(symbol.address, set()).add(plain_word(symbol.name.split("@")[0]))
    same_code = {word: words for words in aliases.values() for word in words if len(words) > 1}

    def agrees(ours, theirs):
        word, expected = plain_word(ours.function), plain_word(theirs["FunctionName"])
        same_name = not expected or word == expected or word in same_code.get(expected, ())
        same_file = os.path.basename(ours.file or "") == os.path.basename(theirs["FileName"])
        return same_name and ours.line == theirs["Line"] and (same_file or not ours.line)

    command = ["llvm-symbolizer", "--output-style=JSON", "--functions=short", f"--obj={described}"]
    lines = output(
        *command,
        input="".join(f"{address:#x}\n" for address in addresses),
        env={"PATH": os.environ["PATH"]},
    )
    found = []
    for address, ours, line in zip(
        addresses, symbolize(program, addresses).chains, lines.splitlines(), strict=True
    ):
        theirs = without_own_parts(json.loads(line)["Symbol"], len(ours))
        if len(ours) != len(theirs) or not all(map(agrees, ours, theirs)):
            found.append(
                (
                    hex(address),
                    ours,
                    [(t["FunctionName"], t["FileName"], t["Line"]) for t in theirs],
                )
            )
    return found


def without_own_parts(chain, length):
    """hotview does not show a piece that gcc has split off and inlined back as a recursive call."""
    kept = chain[:1]
    for inner, outer in zip(chain, chain[1:]):
        if inner["FunctionName"] != outer["FunctionName"] or outer["Line"] != outer["StartLine"]:
            kept.append(outer)
    return chain if len(chain) == length else kept


if __name__ == "__main__":
    differing = disagreements(sys.argv[1], 10000, *sys.argv[2:])
    for difference in differing[:10]:
        print(*difference, sep="\n    ")
    print(f"{10000 - len(differing)} of 10000 addresses agree")
