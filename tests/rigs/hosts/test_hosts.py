"""--host A,B,C. Each server has its own `app` on its PATH."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import machine
from support.collection import Collection, tell
from support.hotview import wait_for
from support.screen import Screen
from support.sshd import Fleet


@pytest.fixture
def fleet(hv):
    opened = Fleet(hv)
    yield opened
    opened.close()


def hosts_of(result, *filters):
    return {row["host"]: row for row in result.report("--view", "hosts", *filters)["rows"]}


def await_hosts(collection, count):
    wait_for(lambda: collection.ctl("status").startswith(f"collecting on {count} of"), f"{count} hosts")
    collection.functions_so_far()
    wait_for(lambda: len(hosts_of(collection.result)) >= count, "their samples")


def test_twenty_hosts_make_one_result_that_leads_with_the_odd_one(hv, workloads, fleet):
    usual, odd = f"{workloads.build('split.c')} 0.1", f"{workloads.build('requests.c')} handle 100"
    for number, server in enumerate(fleet.add(20), 1):
        server.script("app", f"exec {odd if number == 13 else usual} >/dev/null")
    # On two CPUs, the last of them connects long after the first, which has to last until then.
    fleet.servers[0].script("app", f"{usual}; until [ $(ls {hv.folder}/*/home/ran | wc -l) = 19 ]; do sleep 0.3; done 2>&-")
    result = hv.record(*fleet.options(), "--", "sh", "-c", "app; :>ran")
    report = result.report("--view", "hosts")
    assert {row["host"] for row in report["rows"]} == {f"web-{number}" for number in range(1, 21)}
    assert report["complete"] and report["odd_hosts"][0]["host"] == "web-13"
    assert report["odd_hosts"][0]["function"] == "rehash" and re.search(r"web-13 spends \d+% in rehash", result.finished.stderr)
    assert [row["function"] for row in result.report("--view", "hotspots")["rows"]].count("heavy") == 1
    assert "heavy" not in result.functions("--on-host", "web-13") and report["cpu_s"] > 1.9


@pytest.mark.sanitized
def test_hosts_that_refuse_hang_or_drop_out_are_named_and_the_others_go_on(hv, workloads, fleet):
    good, refusing, hanging, lacking, dropping, silent = fleet.add(6)
    refusing.login.write_text("echo 'not today' >&2; exit 1")
    hanging.login.write_text("read -r _; read -r _")
    for server in good, dropping, silent:
        server.script("app", f"exec {workloads.build('requests.c')} recurse 100000000")
    collection = Collection(hv, *fleet.options(), "--", "app")
    await_hosts(collection, 3)
    os.kill(dropping.agent(), signal.SIGHUP)
    dropping.close()
    stopped = silent.agent()
    os.kill(stopped, signal.SIGSTOP)
    wait_for(lambda: "web-5 dropped out" in collection.result.warnings(), "the loss")
    before = hosts_of(collection.result)["web-1"]["self_s"]
    wait_for(lambda: hosts_of(collection.result)["web-1"]["self_s"] > before, "more samples")
    result = collection.stop()
    os.kill(stopped, signal.SIGCONT)
    warnings = result.warnings()
    assert result.report()["complete"] and set(hosts_of(result)) == {"web-1", "web-5", "web-6"}
    assert re.search("web-2 is left out: .*not today", warnings) and "web-3 is left out: it had not answered" in warnings
    assert re.search("web-4 is left out: .*app", warnings) and "web-6 dropped out: nothing was arriving" in warnings


@machine.needs("namespaces")
def test_a_distant_host_with_another_clock_lies_on_the_same_time_axis(hv, workloads, fleet):
    near, far = fleet.add(2)
    delay = f"{sys.executable} {Path(__file__).with_name('delay.py')}"
    clock = "unshare --time --monotonic 5000 --fork" if machine.IS_ROOT else ""
    far.login.write_text(f"SSH_ORIGINAL_COMMAND='{delay} | {clock} sh | {delay}'")
    service = hv.spawn(workloads.build("service.c"), stdin=subprocess.PIPE)
    collection = Collection(hv, *fleet.options(), "-p", service.pid)
    await_hosts(collection, 2)
    tell(service, "night")
    wait_for(lambda: len(hosts_of(collection.result)) == 2 and all(
        "by_night" in collection.result.functions("--on-host", host) for host in ("web-1", "web-2")), "the change")  # fmt: skip
    result = collection.stop()

    def nightfall(host):
        steps = result.report("--view", "timeline", "--limit", "1000", "--on-host", host, "--within", "by_night")["rows"]
        return next(step["from_s"] for step in steps if step["cpus"])

    # Going by when its records arrive would be wrong by the delay.
    assert nightfall("web-2") == pytest.approx(nightfall("web-1"), abs=0.2)


def test_when_no_host_works_there_is_no_result(hv, fleet):
    fleet.add(2)
    said = hv.record(*fleet.options(), "-p", "no-such-program", status=125).finished.stderr
    assert "no host could be profiled" in said and not list(hv.folder.glob("*.hv*"))


@pytest.mark.sanitized
def test_the_live_view_opens_on_the_hosts_and_steers_them_all(hv, workloads, fleet):
    for server, scene in zip(fleet.add(3), ["short_spin", "handle", "short_spin"]):
        server.script("app", f"exec {workloads.build('requests.c')} {scene} 100000000")
    view = Screen(hv, *fleet.options(), "--", "app")
    view.wait_for(r"app on 3 hosts(.|\n)*web-2 spends \d+% in rehash")
    view.press("p")
    view.wait_for("PAUSED")
    view.press("Home", "Enter")
    view.wait_for("Showing .*web-")
    assert "hotview view" in view.finish("q")
