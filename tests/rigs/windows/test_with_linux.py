"""Results and recordings that cross between the two platforms."""

import gzip
import shutil
import socket
import subprocess

import pytest

from support.hotview import DEADLINE_S, DENSE, Result
from support.workloads import require


def test_each_platform_opens_the_result_of_the_other(hv, win):
    theirs = hv.record("--", hv.workloads.build("split.c"), 0.3)
    ours = win.record("--", "work", "split", 2)
    for result in (theirs, ours):
        on_linux, on_windows = Result(hv, result.path), Result(win, result.path)
        assert "heavy" in on_windows.functions() and on_windows.functions() == on_linux.functions()
        assert on_windows.stacks() == on_linux.stacks()
    assert "heavy" in win.run("diff", theirs.path, ours.path).stdout
    pages = [hotview.run("export", ours.path, "--format", "html", "--no-source").stdout for hotview in (hv, win)]
    assert "heavy" in pages[0] and pages[0] == pages[1]
    with open(win.folder / "profile", "wb") as output:
        win.run("export", ours.path, "--format", "pprof", stdout=output)
    assert b"heavy" in gzip.decompress((win.folder / "profile").read_bytes())


@pytest.mark.parametrize("flags", [["-g"], ["-g", "-z", "--buildid-mmap"], ["--call-graph", "dwarf"]], ids=" ".join)
def test_perf_data_has_the_samples_and_names_that_it_has_on_linux(hv, win, flags):
    program = hv.workloads.build("split.c", "-O0", "-fno-omit-frame-pointer", "-Wl,--build-id")
    perf = hv.spawn(require("perf"), "record", "-N", "-e", "cpu-clock:u", *flags, "-o", "perf.data", program, 0.3)
    if hv.finish(perf, None).returncode:
        pytest.skip("perf may not sample here")
    on_linux, on_windows = (Result(hotview, hv.folder / "perf.data") for hotview in (hv, win))
    assert "heavy" not in on_windows.functions() and "--symbol-dir" in str(on_windows.report()["warnings"])
    (hv.folder / "copies").mkdir()
    shutil.copy(hv.workloads.build("split.c"), hv.folder / "copies" / program.name)
    assert "heavy" not in on_windows.functions("--symbol-dir", "copies")
    shutil.copy(program, hv.folder / "copies")
    assert on_windows.report()["samples"] == on_linux.report()["samples"]
    ours, theirs = on_windows.functions("--symbol-dir", "copies"), on_linux.functions()
    if "dwarf" in flags:
        assert "main" not in ours and "lack their callers" in str(on_windows.report()["warnings"])
    else:
        assert all(ours[name]["total_pct"] == theirs[name]["total_pct"] for name in ("heavy", "light", "main"))


def test_host_drives_a_linux_server(hv, win):
    win.provide("relay.exe")
    result = win.next_result()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE_S)
        ssh = f".\\relay.exe {listener.getsockname()[1]}"
        command = [*DENSE, "--", hv.workloads.build("split.c"), 0.5]
        recorder = win.start("record", "--host", "server", "--ssh", ssh, "-o", result.path, *command)
        with listener.accept()[0] as link:
            environment = {**hv.environment, "PATH": f"{hv.program.parent}:/usr/bin:/bin"}
            hv.spawn("sh", stdin=link, stdout=link, stderr=subprocess.DEVNULL, env=environment)
    win.finish(recorder)
    assert result.share("main", "first", "heavy") in result.around(75)
