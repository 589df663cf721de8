"""Reports, exports and comparisons of memory, on results whose figures are known."""

import json
import re
import subprocess

import pytest

from support.hotview import Result
from support.made_memory import MB, MadeMemory, growing_server
from support.made_result import server_result
from support.workloads import require

pytestmark = pytest.mark.sanitized


def saved(hv, made, name="made.hv"):
    return Result(hv, made.save(hv.folder / name))


def megabytes(result, event, *arguments):
    rows = result.report("--view", "memory", *arguments)["rows"]
    return {row["function"]: row[f"{event}_bytes"] / MB for row in rows if row[f"{event}_bytes"]}


def test_each_measure_goes_to_the_caller_outside_allocators_and_libraries(hv):
    result = saved(hv, growing_server())
    assert list(megabytes(result, "retained").items()) == [("save", 8), ("lookup", 4)]
    assert megabytes(result, "peak") == {"load": 100, "save": 3, "lookup": 4}
    assert megabytes(result, "allocated") == {"save": 8, "lookup": 12, "parse": 128, "load": 100}
    assert megabytes(result, "short_lived") == {"parse": 128}
    save, lookup = result.report("--view", "memory")["rows"][:2]
    assert save["retained_blocks"] == 8 * MB / 64 and lookup["retained_error_bytes"] == 0
    assert save["retained_error_bytes"] == pytest.approx(2 * 8**0.5 * MB, rel=0.001)
    sizes = result.report("--view", "sizes")["rows"]
    assert [(row["up_to_bytes"], row["allocated_blocks"]) for row in sizes] == [
        (64, 8 * MB / 64), (MB, 12), (16 * MB, 8), (128 * MB, 1)]  # fmt: skip


def test_a_time_gives_what_was_held_at_its_end_and_what_grew_in_it(hv):
    result = saved(hv, growing_server())
    assert megabytes(result, "retained", "--time", "1-2.8") == {"load": 100, "save": 3, "lookup": 4}
    assert megabytes(result, "growth", "--time", "2.8-6") == {"save": 3}
    assert megabytes(result, "peak", "--time", "4-6") == {"parse": 16, "save": 6, "lookup": 4}
    assert megabytes(result, "allocated", "--time", "4-6", "--thread", "worker") == {"parse": 32}
    assert result.stacks("--event", "growth", "--time", "3.2-") == {("main", "serve", "save", "strdup"): 100}
    threads = result.report("--view", "threads", "--event", "allocated", "--within", "serve")["rows"]
    assert [(row["thread"], row["self_bytes"]) for row in threads] == [("worker", 128 * MB), ("server", 20 * MB)]


def test_a_leak_is_told_from_a_cache(hv):
    made = growing_server()
    for second in range(8):
        made.add("allocation", (second * 1000 + 400) * 10**6, 1, made.stack("main;serve;log"), MB, MB)
    findings = saved(hv, made).report()["findings"]
    assert "the memory allocated in log, called by serve keeps growing, by 1.0 MB a second to 8.0 MB" in findings
    assert "the 4.0 MB allocated in lookup has levelled off" in findings
    assert "resident memory grows steadily, by 1.0 MB a second, which reaches its limit in about 8 minutes" in findings
    # Eight samples that each stand for 16,384 blocks are too few to call a trend.
    assert not any("save" in finding for finding in findings)


def test_any_summary_notices_steady_growth_but_not_a_step(hv):
    for sizes, grows in ((range(10, 50, 5), True), ([10, 10, 10, 50, 50, 50, 50, 50], False)):
        made = server_result()
        for size in sizes:
            made.add("resident", made.now, size * MB, MB, 0, 0, 0)
            made.run("main;serve", 1000)
        findings = saved(hv, made).report()["findings"]
        assert any("grows steadily" in finding for finding in findings) == grows


def test_a_process_that_has_ended_holds_nothing_until_all_have(hv):
    made = MadeMemory()
    made.allocate("main;parent", MB)
    for child in "first", "second":
        made.idle(100)
        made.free(made.allocate("main;child", 8 * MB, process=child), 2 * MB)
        made.idle(100)
        made.exit(child)
    made.idle(100)
    running = Result(hv, made.save(hv.folder / "running.hv", ended=False))
    assert megabytes(running, "retained") == {"parent": 1}
    made.exit("server")
    ended = saved(hv, made)
    assert megabytes(ended, "retained") == {"child": 12, "parent": 1}
    assert megabytes(ended, "peak") == {"child": 6, "parent": 1}


def test_results_merge_only_with_their_like(hv):
    one, two = saved(hv, growing_server(), "1.hv"), saved(hv, growing_server(2 * MB), "2.hv")
    assert megabytes(one, "retained", two.path) == {"save": 24, "lookup": 8}
    assert megabytes(one, "peak", two.path) == {"load": 100, "save": 6, "lookup": 4}
    for pair in (one, saved(hv, server_result())), (saved(hv, MadeMemory("page-faults"), "3.hv"), one):
        assert "cannot be merged" in hv.run("report", *(each.path for each in pair), status=1).stderr


def test_a_diff_trusts_one_certain_block_and_doubts_a_few_samples(hv):
    paths = []
    for size, samples in (100, 4), (120, 5):
        made = MadeMemory()
        made.allocate("main;table", size * MB)
        for _ in range(samples):
            made.allocate("main;names", 64, 30 * MB)
        paths.append(made.save(hv.folder / f"{size}.hv"))
    rows = {row["function"]: row for row in json.loads(hv.run("diff", *paths, "--format", "json").stdout)["rows"]}
    assert (rows["table"]["delta_bytes"], rows["table"]["noise"]) == (20 * MB, False)
    assert (rows["names"]["delta_bytes"], rows["names"]["noise"]) == (30 * MB, True)


def test_pprof_has_the_four_types_of_a_heap_profile(hv):
    hv.run("export", saved(hv, growing_server()).path, "-o", "heap.pb.gz")

    def top(*arguments):
        command = [require("go"), "tool", "pprof", "-top", "-nodefraction=0", *arguments, hv.folder / "heap.pb.gz"]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return re.search(r"Type: (\w+)", text)[1], re.search(r"(\S+) .*% +from_pool", text)[1]

    assert top("-unit=kB") == ("inuse_space", "4096kB") and top("-inuse_objects")[1] == "4"
    assert top("-alloc_space", "-unit=kB")[1] == "12288kB" and top("-alloc_objects")[1] == "12"


def test_a_free_of_nothing_makes_the_result_incomplete(hv):
    made = growing_server()
    made.free(made.count + 1)
    assert "one free in it contradicts" in saved(hv, made).warnings()
