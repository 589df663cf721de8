"""bench.py [NAME...]: hotview's costs beside a peer's or a floor, as a Markdown table. A figure is a
median, with the lowest and the highest. Run it through `make bench`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from busy_targets import many_threads, new_code, new_stacks, short_programs
from fence_cost import header, triggers
from flight_day import flight_day
from languages import language_cost, language_shares, language_start
from long_runs import hour, scale
from latency_cost import latency_accuracy, latency_cost
from memory_cost import memory_accuracy, memory_cost
from reading_speed import first_hotspot, perf_data, replay, report, unwinding
from recording_cost import lost, overhead, own_cpu, ptrace, size
from support.hotview import BUILD, Hotview
from support.workloads import Workloads
from sharing import gate_rates, page_cost
from thread_cost import threads

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(overhead, threads, ptrace, own_cpu, lost, size),
        *(short_programs, new_code, new_stacks, many_threads),
        *(header, triggers),
        *(unwinding, replay, perf_data, first_hotspot, report),
        *(language_cost, language_start, language_shares),
        *(memory_cost, memory_accuracy, latency_accuracy, latency_cost, flight_day, gate_rates, page_cost),
        *(scale, hour),
    )
}


def main(*names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark is called {unknown.pop()}. They are: {' '.join(BENCHMARKS)}")
    folder = Path(tempfile.mkdtemp(prefix="hotview-bench-"))
    folder.chmod(0o777)
    shutil.copy(BUILD / "hotview", folder)
    hv = Hotview(Workloads(folder), folder)
    hv.environment["PATH"] = os.environ["PATH"]
    print("| What | hotview | Beside | Its figure | Ratio |\n|---|--:|---|--:|--:|")
    loads = {}
    try:
        for name in names or BENCHMARKS:
            BENCHMARKS[name](hv)
            loads[name] = os.getloadavg()[0]
    finally:
        hv.close()
    print("\nLoad average after each:", ", ".join(f"{n} {load:.1f}" for n, load in loads.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
