"""An x86 machine with made-up counters, on which `hotview-x86` runs. rig.h has the other half.

    machine = play("sapphire-rapids")
    machine.rule(type=HARDWARE, config=CYCLES, rate=3.0, at=span(program, "slow"))
    result = machine.record("--", program)

The software clock stands in for every event, so samples fall where the time goes, and a rule's
rate decides what each stands for. Unlike cycles:u, a count goes on in the kernel.
"""

import errno
import os
import subprocess
from types import SimpleNamespace

from support import machine

HARDWARE, SOFTWARE, CACHE, RAW = 0, 1, 3, 4
CYCLES, INSTRUCTIONS, CACHE_REFERENCES, CACHE_MISSES, BRANCHES, BRANCH_MISSES = range(6)
PMUS = "/sys/bus/event_source/devices"
ALL = 2**64 - 1

# In the order of `enum fact` and `enum effect`.
FACTS = ("type config config1 cpu precise sampling inherit exclude_kernel sample_type branch_type "
         "leader members at thread draw").split()  # fmt: skip
EFFECTS = "refuse rate running ip address weight data_source branches frequency".split()


def bits(mask, value=None):
    """A condition: these bits have this value, or else are all set."""
    return (mask, *[mask if value is None else value] * 2)


def span(program, function):
    """The function's addresses in a program that was built with -no-pie, as a range."""
    for line in subprocess.check_output(["nm", "-S", program], text=True).splitlines():
        if line.split()[3:] == [function]:
            start, size = (int(word, 16) for word in line.split()[:2])
            return range(start, start + size)
    raise KeyError(function)


def condition_words(condition):
    if isinstance(condition, range):
        return (ALL, condition.start, condition.stop - 1)
    return condition if isinstance(condition, tuple) else (ALL, int(condition), int(condition))


def effect_words(effect, value):
    if effect == "refuse":
        return [getattr(errno, value) if value else 0]
    if effect == "branches":
        return [word for branch in value for word in branch]
    return [round(value * 1e6) if effect == "rate" else value]


class Played:
    def __init__(self, hotview, cpus):
        self.hotview, self.cpus = hotview, cpus
        self.folder = hotview.folder / f"machine-{len(list(hotview.folder.glob('machine-*')))}"
        self.rules, self.replaced = [], {PMUS: self.folder / "pmus"}
        self.log = self.folder / "log"
        self.add_pmu("software", SOFTWARE)
        self.add_pmu("breakpoint", 5)
        self.replace("/sys/devices/system/cpu/online", f"0-{cpus - 1}\n")

    def add_pmu(self, name, type, **files):
        """A file is a text, and a folder such as `events` is a dict. May be called again."""
        for file, content in {"type": type, **files}.items():
            for inner, text in content.items() if isinstance(content, dict) else [("", content)]:
                path = self.folder / "pmus" / name / file / inner
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")

    def replace(self, path, text):
        """Gives a file of /proc or /sys this text. Returns the file that holds it."""
        self.replaced[path] = self.folder / path.replace("/", "_")
        self.replaced[path].write_text(text)
        return self.replaced[path]

    def rule(self, **terms):
        """Where all the FACTS that are named hold, the EFFECTS apply. A later rule wins.

        A fact is a number, a range or bits(). `refuse` is the name of an errno, or None to allow.
        `rate` is in counts a nanosecond, `running` in percent, `branches` (from, to, flags) each.
        `frequency` is that of the clock that stands in for an event that is sampled by frequency.
        """
        assert set(terms) <= {*FACTS, *EFFECTS}, terms
        facts = [(FACTS.index(name), *condition_words(terms[name])) for name in terms if name in FACTS]
        for effect in [name for name in terms if name in EFFECTS]:
            words = [len(facts), *sum(facts, ()), EFFECTS.index(effect)]
            self.rules.append(" ".join(map(str, words + effect_words(effect, terms[effect]))) + "\n")

    def prefix(self):
        """For a command that is to run on this machine. It starts the log anew."""
        (self.folder / "rules").write_text("".join(self.rules))
        self.log.write_text("")
        self.log.chmod(0o666)
        mounts = "".join(f"mount --bind {made} {path} && " for path, made in self.replaced.items())
        return [*machine.UNSHARE, "--mount", "sh", "-c", mounts + 'exec "$@"', "sh", "env",
                f"RIG_RULES={self.folder / 'rules'}", f"RIG_LOG={self.log}",
                f"RIG_REAL_CPUS={os.cpu_count()}"]  # fmt: skip

    def run(self, *arguments, under=(), **options):
        return self.hotview.run(*arguments, under=[*self.prefix(), *under], **options)

    def record(self, *arguments, under=(), **options):
        return self.hotview.record(*arguments, under=[*self.prefix(), *under], **options)

    def openings(self):
        """Every call of perf_event_open in the last run, with the members that events.c logs."""
        lines = self.log.read_text().splitlines()
        pairs = [[word.split("=") for word in line.split()] for line in lines]
        return [SimpleNamespace(**{key: int(value) for key, value in line}) for line in pairs]

    def opened(self):
        """The events that were opened on the target, which leaves out trials and rings."""
        return [opening for opening in self.openings() if opening.tid and not opening.errno]
