"""Ten million samples beside one million, and the end of an hour beside its start."""

import time

from measuring import TOOLS, each, interleave, on_terminal, row, run, thread_cpu_s, usage
from support.hotview import wait_for
from support.screen import Screen

# Each tab, with a search and a range; then callers, a zoom and its undoing, and inlines off and on.
KEYS = """2 Down Right / n _ 1 2 3 Enter Esc 3 Down 4 Down Space Right Enter Esc 5 6 1
    Down End Home Enter Down Esc f Esc I I""".split()


def scale(hv):
    def made(minutes):
        path = hv.next_result().path
        with open(path, "wb") as file:
            hv.finish(hv.spawn(TOOLS / "long_run", "save", minutes, stdout=file))
        return path

    def measure(path):
        used = usage(hv, hv.program, "report", path)
        start_s = time.monotonic()
        with on_terminal(hv, hv.program, "view", path) as (_, pieces):
            shown = lambda: [at_s for at_s, data in pieces if b"function_" in data]
            first_s = wait_for(shown, "the first screen")[0] - start_s
        screen = Screen(hv, "view", path)
        screen.wait_for("function_")
        key_ms = []
        for key in KEYS:
            before_s = thread_cpu_s(f"/proc/{screen.process.pid}")
            screen.press(key)
            key_ms.append(1000 * (thread_cpu_s(f"/proc/{screen.process.pid}") - before_s))
        screen.finish()
        return used.ru_utime + used.ru_stime, used.ru_maxrss / 1000, max(key_ms), first_s

    large, small = made(60), made(6)
    series = interleave(3, lambda: measure(large), lambda: measure(small))
    figures = ("CPU to open", " s"), ("Memory to open", " MB"), ("CPU of the slowest key,", " ms"), ("First screen of", " s")
    for index, (title, unit) in enumerate(figures):
        own, other = (each(lambda measured: measured[index], rounds) for rounds in series)
        row(f"{title} 10 million samples", unit, own, "1 million", other)


def hour(hv):
    lines = run(hv, TOOLS / "long_run", "live", 60).splitlines()
    refresh_ms, sizes, samples = zip(*(map(float, line.split()) for line in lines))
    row("CPU of a refresh, minutes 56 to 60", " ms", refresh_ms[-5:], "Minutes 1 to 5", refresh_ms[:5])
    late, early = ([(sizes[b] - sizes[a]) / (samples[b] - samples[a])] for a, b in ((29, 59), (0, 29)))
    row("Memory added by a sample, second half hour", " B", late, "The first half", early)
