"""Judges each sample's stack against the answer that its workload gave (tests/rigs/oracle)."""

import shutil
from typing import NamedTuple

from support import bounds
from support.hotview import BUILD

# The padding keeps the digit out of the part of the stack that hotview checks for changes.
TRUTH = "x" * 8192 + "hotview-truth=0"


class Score(NamedTuple):
    samples: int
    right: float
    marked: float
    wrong: float
    wrong_stacks: list


def use_oracle(hv):
    hv.program = shutil.copy(BUILD / "hotview-oracle", hv.folder / "hotview")
    hv.environment["TRUTH"] = TRUTH


def score(result, paths, spell=lambda name: name, optional=()):
    """Of the samples that have an answer. `paths` holds the language's frames for each digit."""
    shares = {"right": 0, "marked": 0, "wrong": 0}
    wrong_stacks = []
    for stack, share in result.stacks("--frames", "language").items():
        start = next((i for i, name in enumerate(stack) if name.startswith("truth-")), None)
        if start is None or stack[start] == "truth-0":
            continue
        frames = [spell(name) for name in stack[start + 1 :] if name not in ("[garbage collection]", *optional)]
        is_right = frames == [spell(name) for name in paths[int(stack[start][-1])]]
        kind = "marked" if start else "right" if is_right else "wrong"
        shares[kind] += share
        wrong_stacks += [stack] * (kind == "wrong")
    whole = sum(shares.values())
    samples = round(result.effective_samples(percent=whole))
    return Score(samples, *(100 * share / whole for share in shares.values()), wrong_stacks)


def check_brief_paths(score, mode):
    """For an interpreter whose calls leave the C stack as it is. On a crowded machine its thread can go on
    unnoticed for some microseconds after a sample, which is as long as these paths last."""
    assert score.wrong <= bounds.at_most(0.1 if mode == "ptrace" else 3, score.samples), score
    # How many are read in time is a matter of speed. The others are marked.
    assert score.right >= bounds.at_least(99 if mode == "ptrace" else 15, score.samples), score
