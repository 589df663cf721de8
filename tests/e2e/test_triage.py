"""Triage, dumps and locks, on a server that is ill on purpose. On a busy machine it is starved as well."""

import json
import os
import signal
from pathlib import Path

import pytest

from support import machine
from support.collection import both_modes
from support.hotview import as_nobody, needs_root, wait_for

pytestmark = machine.needs("attach")


@pytest.fixture
def start(hv, workloads):
    def run(*ills, under=()):
        server = hv.spawn(*under, *as_nobody(), workloads.build("ills.c"), *ills)
        server.greeting = server.stdout.readline()
        assert server.greeting.endswith("ready\n")
        return server

    return run


def triage(hv, *arguments, seconds=1.5, under=None):
    under = as_nobody() if under is None else under
    return json.loads(hv.run("triage", "-d", seconds, "--format", "json", *arguments, under=under).stdout)


def finding(answer, verdict):
    (found, *_) = [each for each in answer["findings"] if each["verdict"] == verdict] or pytest.fail(str(answer))
    return found | {line["label"]: line["text"] for line in found["evidence"]}


def test_hot_code_is_named_with_its_line_and_caller(hv, start):
    found = finding(triage(hv, "-p", start("hot").pid), "cpu")
    assert found["function"] == "crunch" and "crunch (ills.c:" in found["Hottest"] and "under serve" in found["Hottest"]


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "mode, ill, lock, waiter, holder",
    [
        ("timer", "lock", "cart_lock", "cart_total", "save_order"),
        ("ptrace", "lock", "cart_lock", "cart_total", "save_order"),
        ("timer", "rwlock", "index_lock", "look_up", "rebuild_index"),
        ("timer", "flock", "/spool", "lock_file", "lock_file"),
    ],
)
def test_a_lock_has_its_name_its_waiters_and_what_its_holder_does(hv, start, mode, ill, lock, waiter, holder):
    machine.need(mode)
    answer = triage(hv, "--mode", mode, "-p", start(ill).pid)
    assert (answer["verdict"], answer["function"]) == ("lock", holder)
    found = finding(answer, "lock")
    assert lock in found["text"] and waiter in found["Waiting"] and f"usleep, called by {holder}" in found["Holding"]
    rows = json.loads(hv.run("report", answer["result"], "--view", "locks", "--format", "json").stdout)["rows"]
    top = next(row for row in rows if row["holder_function"])
    assert top["lock"].endswith(lock) and (top["function"], top["holder_function"]) == (waiter, holder)


@pytest.mark.sanitized
def test_a_deadlock_comes_before_the_hot_code_beside_it(hv, start):
    answer = triage(hv, "-p", start("deadlock", "hot").pid)
    assert answer["verdict"] == "deadlock" and finding(answer, "cpu")["function"] == "crunch"
    places = sorted(line["text"].split()[1] for line in answer["findings"][0]["evidence"])
    assert places == ["left_lock", "right_lock"]


def test_a_slow_disk_names_the_call_and_the_file(hv, start):
    found = finding(triage(hv, "-p", start("fsync").pid), "io")
    assert f"{hv.folder}/journal" in found["text"] and "write_journal" in found["Waiting"]


def test_a_slow_peer_has_its_address_and_its_own_client_is_no_illness(hv, start):
    server = start("peer")
    answer = triage(hv, "-p", server.pid)
    assert [each["function"] for each in answer["findings"] if each["verdict"] == "io"] == ["ask_database"]
    assert f"peer 127.0.0.1:{server.greeting.split()[0]}" in finding(answer, "io")["text"]


def test_growing_memory_and_a_storm_of_processes(hv, start):
    server = start("leak", "churn")
    answer = triage(hv, "-p", server.pid, seconds=3.2)
    assert "grows by" in finding(answer, "memory")["text"]
    assert "seconds old and may still be warming up" in answer["findings"][-1]["text"]
    assert finding(answer, "churn")["Started"].endswith(f" of true, by ills ({server.pid})")


def test_a_healthy_server_gets_no_illness_and_a_stopped_one_just_that(hv, start):
    server = start("nothing")
    text = hv.run("triage", "-d", 0.5, "-p", server.pid).stdout
    assert "It is idle" in text and "!" not in text and len(text.splitlines()) <= 24
    server.send_signal(signal.SIGSTOP)
    assert [each["verdict"] for each in triage(hv, "-p", server.pid, seconds=0.5)["findings"]] == ["stopped"]


def test_neighbours_that_take_its_cpu(hv, start):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    start("hot", under=one_cpu), start("hot", under=one_cpu)
    found = finding(triage(hv, "-p", start("hot", under=one_cpu).pid), "starved")
    assert found["function"] == "crunch"


# Made-up files, in a mount namespace of the test's own. The counts of the first are written anew.
LIMITS = {
    "v2": ("", "echo 50000 100000 >cpu.max; echo 1000000000 >memory.max; echo 990000000 >memory.current;"
           "echo inactive_file 40000000 >memory.stat", "throttled_usec ${n}00000"),
    "v1": ("cpu", "echo 50000 >cpu.cfs_quota_us; echo 100000 >cpu.cfs_period_us; mkdir ../memory; cd ../memory;"
           "echo 1000000000 >memory.limit_in_bytes; echo 990000000 >memory.usage_in_bytes;"
           "echo total_inactive_file 40000000 >memory.stat; cd ../cpu", "throttled_time ${n}00000000"),
}  # fmt: skip


@needs_root
@pytest.mark.parametrize("version", LIMITS)
def test_the_limits_of_a_control_group(hv, start, version):
    machine.need("namespaces")
    folder, limits, lost = LIMITS[version]
    server = start("hot")
    (hv.folder / "groups").write_text("3:cpu,cpuacct:/shop\n2:memory:/shop\n" if folder else "0::/system.slice/shop.service\n")
    script = f"""mount --bind groups /proc/{server.pid}/cgroup && mount -t tmpfs none /sys/fs/cgroup &&
        (mkdir -p /sys/fs/cgroup/{folder}; cd /sys/fs/cgroup/{folder}; {limits}; n=0
        while kill -0 $$ 2>&-; do n=$((n + 1))
            printf 'nr_periods %s\\nnr_throttled %s\\n%s\\n' $((4 * n)) $((3 * n)) "{lost}" >new; mv new cpu.stat; touch {hv.folder}/made; sleep 0.1
        done &) >&- 2>&- && until [ -e made ]; do sleep 0.01; done && exec "$@" """
    target = ["--cgroup", "/sys/fs/cgroup/cpu/shop/"] if folder else ["--service", "Shop"]
    answer = triage(hv, *target, under=["unshare", "--mount", "sh", "-c", script, "sh"])
    assert answer["verdict"] == "throttled" and answer["function"] == "crunch"
    assert "limit of 0.5 CPUs: throttled in 75% of periods" in answer["text"]
    assert "95% of its control group's limit" in finding(answer, "memory")["text"]


@needs_root
def test_with_no_target_it_takes_the_busiest_and_says_why(hv, workloads):
    """In a PID namespace, where there are only the test's own processes."""
    machine.need("namespaces")
    script = f'sleep 100 & {workloads.build("ills.c")} hot >ready & until [ -s ready ]; do sleep 0.01; done; "$@"'
    answer = triage(hv, under=["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh"])
    assert answer["target"].startswith("ills (") and finding(answer, "cpu")["function"] == "crunch"
    assert any(warning.startswith("chosen because ills") for warning in answer["warnings"])


def dump(hv, *arguments, **options):
    return json.loads(hv.run("dump", "--format", "json", *arguments, **options).stdout)


def in_function(answer, name):
    return [thread for thread in answer["threads"] if name in [frame["function"] for frame in thread["frames"]]]


@pytest.mark.sanitized
@both_modes
def test_a_dump_has_sleepers_runners_and_the_cycle_of_a_deadlock(hv, start, mode):
    machine.need(mode)
    server = start("deadlock", "hot")
    answer = wait_for(lambda: (found := dump(hv, "--mode", mode, "-p", server.pid, under=as_nobody()))["deadlocks"]
                      and in_function(found, "crunch") and found, "the deadlock")  # fmt: skip
    (left,), (right,), (runner,) = (in_function(answer, name) for name in ("left_first", "right_first", "crunch"))
    assert [sorted(cycle) for cycle in answer["deadlocks"]] == [sorted([left["tid"], right["tid"]])]
    assert (left["state"], left["waits_for"], left["waits_for_tid"]) == ("lock", "right_lock", right["tid"])
    assert runner["state"] == "running" and runner["pid"] == server.pid
    assert next(frame for frame in left["frames"] if frame["function"] == "left_first")["file"].endswith("ills.c")


@needs_root
def test_a_deadlock_in_a_container_that_is_named_by_its_host_name(hv, start):
    machine.need("namespaces")
    start("deadlock", under=["unshare", "--pid", "--fork", "--kill-child", "env", f"HOSTNAME=shop-{os.getpid()}"])
    assert wait_for(lambda: dump(hv, "--container", f"shop-{os.getpid()}")["deadlocks"], "the deadlock")


def test_a_dump_groups_a_thousand_sleepers_and_wakes_none(hv, start):
    server = start("pool")
    tasks = list(Path(f"/proc/{server.pid}/task").iterdir())
    wait_for(lambda: all(") S " in (task / "stat").read_text() for task in tasks), "every thread to sleep")
    switches = lambda: [(task / "schedstat").read_text() for task in tasks]
    before = switches()
    text = hv.run("dump", "-p", server.pid).stdout
    assert "1,000 threads, waiting" in text and "and 994 more" in text and text.count("await_work") == 2
    assert switches() == before


def test_processes_are_named_as_people_type_them(hv, start):
    first, second = start("flock"), start("nothing")
    pids = lambda *arguments: {thread["pid"] for thread in dump(hv, *arguments)["threads"]}
    assert pids("-p", first.pid, second.pid, "--frames", "all") == {first.pid, second.pid}
    assert len(pids(first.pid, "--tree")) == 4
    assert triage(hv, second.pid, seconds=0.2)["target"] == f"ills ({second.pid})"
    (hv.folder / f"web-{os.getpid()}.sh").write_text("echo; read line")
    script = hv.spawn("sh", "-u", hv.folder / f"web-{os.getpid()}.sh", stdin=-1)
    script.stdout.readline()
    assert pids("-p", f"web-{os.getpid()}.sh") == {script.pid}
    report = hv.record("-g", "--frequency", 99, "-p", second.pid, "--", "sleep", 0.2).report()
    assert report["rate_hz"] == 99 and report["elapsed_s"] >= 0.2


def test_the_live_view_offers_children_and_shows_threads(hv, start, terminal):
    terminal.open(hv.program, "-p", start("flock", "deadlock").pid)
    terminal.wait_for("its children are not followed")
    terminal.press("A")
    terminal.wait_for("and 3 more")
    terminal.press("T")
    terminal.wait_for(r"Deadlock +ills \(\d+\) waits for")


def test_over_ssh_with_the_agent_in_a_chosen_folder(hv, start, sshd):
    folder = hv.folder / "my tools"
    answer = triage(hv, *sshd.options, "--agent-dir", folder, "-p", start("deadlock").pid, under=())
    assert answer["verdict"] == "deadlock" and list(folder.glob("hotview-*/agent-*/hotview"))
