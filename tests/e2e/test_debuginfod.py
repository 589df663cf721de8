"""Downloads from a debuginfod server of the test's own, on loopback."""

import http.server
import shutil
import signal
import threading

import pytest

from support.hotview import DENSE, wait_for
from support.symbolize import build_id, output, split_off_debug_info
from support.workloads import require


class Server(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = {}, []
        self.may_answer = threading.Event()
        self.failures, self.stalled = 0, None


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.may_answer.wait()
        contents = self.server.files.get(self.path)
        if self.path == self.server.stalled:
            self.rfile.read()
            return
        fails = contents and self.server.failures
        self.server.failures -= bool(fails)
        try:
            self.send_response(503 if fails else 200 if contents else 404)
            self.end_headers()
            self.wfile.write(contents or b"")
        except ConnectionError:
            pass

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(hv):
    require("curl")
    with Server() as opened:
        threading.Thread(target=opened.serve_forever, args=[0.02]).start()
        hv.environment["DEBUGINFOD_URLS"] = opened.url
        yield opened
        opened.may_answer.set()
        opened.shutdown()


@pytest.fixture
def stripped(hv, workloads, server):
    """A program whose debug info only the server has."""
    debug_path = hv.folder / "elsewhere/debug"
    program = split_off_debug_info(workloads.build("inlined.c"), hv.folder, debug_path)
    server.files[f"/buildid/{build_id(program)}/debuginfo"] = debug_path.read_bytes()
    return program


def cached_files(hv):
    return [path for path in (hv.folder / ".cache/debuginfod_client").rglob("*") if path.is_file()]


@pytest.mark.sanitized
def test_debug_info_is_downloaded_only_when_asked_and_then_kept(hv, server, stripped):
    server.may_answer.set()
    assert "innermost" not in hv.record("--", stripped, "0.1").functions()
    assert server.requests == []

    hv.environment["DEBUGINFOD_URLS"] = f"{server.url}/empty {server.url}/"
    result = hv.record("--debuginfod", *DENSE, "--", stripped, "0.2")
    assert result.functions()["innermost"]["total_pct"] >= result.at_least(73)
    assert "innermost" in hv.record("--", stripped, "0.1").functions()


def test_the_file_that_dwz_made_is_downloaded_too(hv, workloads, server):
    server.may_answer.set()
    copies = [shutil.copy(workloads.build("inlined.c"), hv.folder / name) for name in ("a", "b")]
    output(require("dwz"), "-m", hv.folder / "shared", *copies)
    output("objcopy", "--strip-all", copies[0], hv.folder / "stripped")
    for path in (copies[0], hv.folder / "shared"):
        server.files[f"/buildid/{build_id(path)}/debuginfo"] = path.read_bytes()
        path.unlink()
    assert "innermost" in hv.record("--debuginfod", "--", "./stripped", "0.1").functions()


def test_the_live_view_shows_progress_and_then_the_names(hv, server, stripped, terminal):
    hv.environment["DEBUGINFOD_TIMEOUT"] = "1000"
    terminal.open(hv.program, "--debuginfod", "--", stripped, "0.3", columns=140)
    terminal.wait_for(r"inlined\+0x")
    terminal.wait_for(r"downloading debug info of")
    server.may_answer.set()
    terminal.wait_for(r"innermost")


def test_a_file_of_another_build_is_not_kept(hv, workloads, server, stripped):
    server.may_answer.set()
    server.files = {path: workloads.build("split.c").read_bytes() for path in server.files}
    assert "not of this build" in hv.record("--debuginfod", "--", stripped, "0.1").warnings()
    assert cached_files(hv) == []


def test_a_silent_server_is_given_up_on(hv, server, stripped):
    hv.environment["DEBUGINFOD_TIMEOUT"] = "1"
    result = hv.record("--debuginfod", "--", stripped, "0.2")
    assert "sent nothing for 1 s" in result.warnings()
    assert result.report()["complete"] and cached_files(hv) == []


def test_samples_flow_during_a_download_and_it_can_be_cancelled(hv, server, stripped):
    hv.environment["DEBUGINFOD_TIMEOUT"] = "1000"
    result = hv.next_result()
    recorder = hv.start("record", "-o", result.path, "--debuginfod", "--", stripped, "0.3")
    wait_for(lambda: server.requests, "the request")
    wait_for(
        lambda: hv.run("report", result.path, status=None).returncode == 0
        and result.report()["sampled_s"] > 0.25,
        "samples",
    )

    def has_ended():
        recorder.send_signal(signal.SIGINT)
        return recorder.poll() is not None

    wait_for(has_ended, "the recorder to give up")
    assert "cancelled" in result.warnings()
    assert result.report()["complete"] and cached_files(hv) == []


def test_a_failure_that_may_pass_is_tried_again(hv, server, stripped):
    server.may_answer.set()
    server.failures = 2
    hv.record("--debuginfod", "--", stripped, "0.2")
    assert len(cached_files(hv)) == 1 and not server.failures


def test_ima_words_are_policies_and_a_server_that_must_sign_is_not_asked(hv, server, stripped):
    server.may_answer.set()
    hv.environment["DEBUGINFOD_URLS"] = f"ima:enforcing {server.url}"
    assert "IMA signatures" in hv.record("--debuginfod", "--", stripped, "0.2").warnings() and not server.requests
    hv.environment["DEBUGINFOD_URLS"] += f" ima:ignore {server.url}"
    hv.record("--debuginfod", "--", stripped, "0.2")
    assert len(cached_files(hv)) == 1


def test_one_slow_answer_does_not_ban_the_server(hv, workloads, server, stripped):
    hv.environment["DEBUGINFOD_TIMEOUT"] = "1"
    server.may_answer.set()
    first = split_off_debug_info(workloads.build("split.c"), hv.folder, hv.folder / "elsewhere/other")
    server.stalled = f"/buildid/{build_id(first)}/debuginfo"
    result = hv.record("--debuginfod", "--", "sh", "-c", f"{first} 0.1; sleep 1.5; {stripped} 0.2")
    assert server.stalled in server.requests and result.report()["complete"] and len(cached_files(hv)) == 1
