"""Runs the real binary, and reads what it says."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import bounds, machine
from support.made_result import sample_weights

PROJECT = Path(__file__).resolve().parents[2]
BUILD = PROJECT / os.environ.get("HOTVIEW_BUILD", "build")
DEADLINE_S = int(os.environ.get("HOTVIEW_TEST_DEADLINE", 90))

# For a test of shares: 2,000 samples a second of CPU time, in any mode.
DENSE = ("-F", "2000")

needs_root = machine.needs("root")


def wait_for(condition, what, deadline_s=DEADLINE_S):
    """Polls until the condition gives something true, and returns that."""
    end = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < end, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return value


def wait_for_work(pid, seconds):
    """Waits until the process has used this much more CPU time."""
    clock = (~pid << 3) | 2
    goal = time.clock_gettime(clock) + seconds
    wait_for(lambda: time.clock_gettime(clock) > goal, "the target to work")


def process_state(pid):
    """The letter that ps shows: R, S, T, ..."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def stop_and_continue(pid):
    """Once all its threads sleep. They then sleep on, as they do after a debugger or `docker pause`."""
    states = lambda: {process_state(int(tid)) for tid in os.listdir(f"/proc/{pid}/task")}
    for state, number in ("S", signal.SIGSTOP), ("T", signal.SIGCONT), ("S", 0):
        wait_for(lambda: states() == {state}, f"every thread in state {state}")
        os.kill(pid, number)


def as_nobody():
    """A prefix for a command that is to run unprivileged."""
    if os.geteuid() != 0:
        return []
    return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


class Result:
    def __init__(self, hotview, path, finished=None):
        self.hotview, self.path, self.finished = hotview, path, finished

    def report(self, *arguments):
        return json.loads(self.hotview.run("report", self.path, "--format", "json", *arguments).stdout)

    def around(self, percent, *filters):
        """The shares that this many samples can show, where the true one is this or in this range."""
        return bounds.share(percent, self.effective_samples(*filters))

    def at_least(self, percent, *filters):
        """The lowest share that this many samples can show, where the true one is this or more."""
        return bounds.at_least(percent, self.effective_samples(*filters))

    def sample_count(self, *filters):
        return self.report(*filters)["selected_samples"]

    def effective_samples(self, *filters, percent=100):
        """How many samples of one weight would measure a part of the whole as well. In ptrace mode a
        sample weighs all the time since the one before, so on a busy machine a few outweigh the rest."""
        report = self.report(*filters)
        count = report["selected_samples"] * percent / 100
        # A result in an emulated guest cannot be read from here.
        is_at_hand = isinstance(self.path, Path) and report["complete"]
        if report["mode"] != "ptrace" or not is_at_hand or count < bounds.FEWEST:
            return count
        weights = sample_weights(self.path.read_bytes())
        evenness = sum(weights) ** 2 / len(weights) / sum(weight**2 for weight in weights)
        return max(count * evenness, bounds.FEWEST)

    def warnings(self, *arguments):
        """All of them as one text."""
        return "\n".join(self.report(*arguments)["warnings"])

    def status(self):
        """What the collection into it says of itself; empty if there is none."""
        return self.hotview.run("ctl", self.path, "status", status=None).stdout

    def functions(self, *arguments):
        """The rows of the hotspots view by name; of two with one name, the heavier."""
        rows = self.report("--view", "hotspots", *arguments)["rows"]
        return {row["function"]: row for row in reversed(rows)}

    def stacks(self, *arguments):
        """Each stack, as a tuple from root to leaf, with its share of the whole in percent."""
        text = self.hotview.run("export", self.path, "--format", "folded", *arguments).stdout
        pairs = [line.rsplit(" ", 1) for line in text.splitlines()]
        total = sum(int(weight) for _, weight in pairs)
        shares = {}
        for stack, weight in pairs:
            key = tuple(stack.split(";"))
            shares[key] = shares.get(key, 0) + 100 * int(weight) / total
        return shares

    def share(self, *chain):
        """The percentage of time in stacks where these functions call each other directly."""
        return sum(
            share
            for stack, share in self.stacks().items()
            if any(stack[i : i + len(chain)] == chain for i in range(len(stack)))
        )


class Hotview:
    def __init__(self, workloads, folder):
        self.workloads, self.folder = workloads, folder
        self.program = workloads.folder / "hotview"
        self.started = []
        self.recordings = 0
        self.environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ASAN_OPTIONS": "exitcode=99",
            "TSAN_OPTIONS": "exitcode=99:halt_on_error=1",
            "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
        }

    def refusing(self, *calls, error="EPERM"):
        """A prefix under which seccomp refuses the system calls, as in a container."""
        return [self.workloads.build("refuse.c"), error, ",".join(calls)]

    def spawn(self, *command, **options):
        """Starts any program in the background."""
        options = {
            "cwd": self.folder,
            "env": self.environment,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "surrogateescape",
            "start_new_session": True,
            **options,
        }
        self.started.append(subprocess.Popen([str(word) for word in command], **options))
        return self.started[-1]

    def start(self, *arguments, under=(), **options):
        """Starts hotview in the background."""
        return self.spawn(*under, self.program, *arguments, **options)

    def finish(self, process, status=0, input=None):
        """Waits for the end, and checks the exit status unless that is None."""
        stdout, stderr = process.communicate(input, timeout=DEADLINE_S)
        assert status in (None, process.returncode), f"exit status {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *arguments, status=0, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*arguments, **options), status, input)

    def next_result(self):
        self.recordings += 1
        return Result(self, self.folder / f"result-{self.recordings}.hv")

    def record(self, *arguments, **options):
        result = self.next_result()
        result.finished = self.run("record", "-o", result.path, *arguments, **options)
        return result

    def require_mode(self, mode):
        """Skips the test where the machine does not allow the mode."""
        machine.need(mode)

    def close(self):
        for process in self.started:
            # Until it is waited for, its id cannot have gone to another process.
            if process.returncode is None:
                try:
                    os.killpg(process.pid, signal.SIGKILL)
                except ProcessLookupError:
                    process.kill()
                process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream:
                    stream.close()
        shutil.rmtree(self.folder, ignore_errors=True)
