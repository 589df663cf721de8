"""Regenerates screenshots/ from the real program in tmux: `make screenshots [S='NAME ...']`.

It runs in namespaces of its own, so that no real host name, path or process is in a picture.
"""

import fcntl
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image

from render import render
from support.browser import Browser
from support.hotview import BUILD, PROJECT, Hotview, process_state, wait_for
from support import wine
from support.sshd import Fleet, children
from support.terminal import Terminal, own_processes
from support.workloads import SOURCES, require

HOME = Path("/srv/app")
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
SCENES = []


class Stage(Terminal):
    def start(self, *arguments, columns=80, rows=24, under=()):
        self.size = columns, rows
        self.open("TERM=tmux-256color", *under, "hotview", *arguments, columns=columns, rows=rows)

    def resize(self, columns, rows):
        self.size = columns, rows
        super().resize(columns, rows)

    def press(self, *keys):
        """One at a time, or they would be taken for a paste."""
        for key in keys:
            super().press(key)
            time.sleep(0.05)

    def wait_until(self, second):
        self.wait_for(rf"(COLLECTING|PAUSED) +0:{second:02}")

    def shoot(self, name, theme="dark"):
        time.sleep(0.7)
        picture = render(self.screen(colours=True), *self.size, theme)
        picture.quantize(256, Image.MAXCOVERAGE, dither=0).save(
            PROJECT / "screenshots" / f"{name}.png", optimize=True
        )
        print(f"screenshots/{name}.png")

    def film(self, frames, seconds):
        """Adds a picture for each change of the screen, with how long it stays."""
        for _ in range(round(seconds * 4)):
            time.sleep(0.25)
            screen = self.screen(colours=True)
            if frames and frames[-1][0] == screen:
                frames[-1][1] += 250
            else:
                frames.append([screen, 250])

    def build(self, source, name):
        compiler = "g++" if source.endswith(".cpp") else "gcc"
        for file in (source, "workload.h"):
            shutil.copy(SOURCES / file, HOME)
        subprocess.run(
            [compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", source, "-o", name],
            cwd=HOME,
            check=True,
        )
        return f"./{name}"


def scene(function):
    SCENES.append(function)


@scene
def redis(stage, hv):
    # Debian's is a link to redis-check-rdb, which would be the module's name.
    shutil.copy(require("redis-server"), HOME.parent)
    company = f"""
        for i in $(seq 1200); do (:); done
        {HOME.parent}/redis-server --bind 127.0.0.1 --save '' >redis.log &
        until redis-cli ping >/dev/null 2>&1; do sleep 0.1; done
        redis-benchmark -l -q -P 64 -r 500000 -t set,get,zadd >/dev/null &
        python3 -m http.server --bind 127.0.0.1 8080 >/dev/null 2>&1 &
        tail -f redis.log >/dev/null &
        xz -9 </dev/zero >backup.xz & sleep 0.2; kill -STOP $!
        exec "$@"
    """
    stage.start(under=[*own_processes(), "sh", "-c", company, "sh"])
    stage.wait_for(r"Command *│\n.* [1-9]\d\.\d .*redis-server")
    stage.shoot("configure")
    stage.type("redis-s")
    stage.wait_for("/ redis-s")
    stage.press("Enter")
    stage.wait_until(10)
    stage.press("Right")
    stage.wait_until(14)
    stage.shoot("hotspots")
    stage.shoot("hotspots-light", "light")


@scene
def tour(stage, hv):
    company = f"""
        for i in $(seq 1200); do (:); done
        {stage.build("words.cpp", "log-stats")} 600 &
        python3 -m http.server --bind 127.0.0.1 8080 >/dev/null 2>&1 &
        exec "$@"
    """
    stage.start(under=[*own_processes(), "sh", "-c", company, "sh"])
    stage.wait_for(r"Command *│\n.* [1-9]\d+\.\d .*log-stats")
    frames = []
    for keys, seconds in (
        ([], 2),
        (["Enter"], 4),
        (["3"], 2.5),
        (["1", "/", *"_M_lower", "Enter"], 1),
        (["Enter"], 2.5),
        (["a"], 1.5),
        (["u"], 3.5),
    ):
        stage.press(*keys)
        stage.film(frames, seconds)
    first, *rest = (render(screen, *stage.size).quantize(128, Image.MAXCOVERAGE, dither=0) for screen, _ in frames)
    durations = [ms for _, ms in frames]
    first.save(PROJECT / "screenshots/tour.gif", save_all=True, append_images=rest, duration=durations, loop=0)
    print("screenshots/tour.gif")


@scene
def tutorial(stage, hv):
    shutil.copy(PROJECT / "examples/visitors.c", HOME)
    subprocess.run("cc -O2 -g -o visitors visitors.c".split(), cwd=HOME, check=True)
    hv.run("record", "-o", "slow.hv", "--", "./visitors")
    stage.start("view", "slow.hv")
    stage.wait_for("to_lower_case")
    stage.press("Enter", "a", "u")
    stage.shoot("tutorial")


@scene
def wide(stage, hv):
    stage.start("--", stage.build("words.cpp", "log-stats"), "60", columns=200, rows=60)
    stage.wait_until(8)
    stage.press("Down", "Down", "Right")
    stage.wait_until(11)
    stage.shoot("hotspots-wide")


@scene
def regions(stage, hv):
    target = hv.spawn(stage.build("stages.c", "orders"), "stop")
    wait_for(lambda: process_state(target.pid) == "T", "the target to stop itself")
    stage.start("--paused", "-p", target.pid, rows=16)
    stage.wait_until(2)
    stage.press("c")
    stage.wait_until(5)
    target.send_signal(signal.SIGUSR1)
    stage.press("p")
    stage.wait_until(11)
    stage.press("p")
    stage.wait_for("PAUSED")
    target.send_signal(signal.SIGUSR1)
    stage.wait_until(13)
    stage.press("Right")
    stage.shoot("regions")


@scene
def causes(stage, hv):
    stage.start("--", stage.build("words.cpp", "log-stats"), "60", columns=100, rows=30)
    stage.wait_until(8)
    for name, size, keys in (
        ("callers", (100, 26), ["/", *"_M_lower", "Enter", "Enter"]),
        ("source", (100, 30), ["a"]),
        ("assembly", (170, 40), ["u", "s"]),
        ("top-down", (100, 30), ["2", "H"]),
        ("flame", (150, 36), ["3", *["Up"] * 5]),
    ):
        stage.resize(*size)
        stage.press(*keys)
        stage.shoot(name)


@scene
def threads(stage, hv):
    stage.start("--analysis", "threading", "-o", "store.hv", "--", stage.build("store.c", "store"),
                columns=110, rows=26)  # fmt: skip
    for second, command in (
        (2, "mark opening"),
        (6, "pause"),
        (7, "resume"),
        (8, "mark sale"),
        (12, "stop"),
    ):
        stage.wait_until(second)
        hv.run("ctl", "store.hv", *command.split())
    stage.wait_for("FINISHED")
    stage.press("4", "End", "<", "Space", "<")
    stage.shoot("timeline")
    stage.resize(90, 28)
    for name, key in (("waits", "5"), ("summary", "6")):
        stage.press(key)
        stage.shoot(name)


@scene
def triage(stage, hv):
    server = hv.spawn(stage.build("ills.c", "shop"), "lock")
    server.stdout.readline()
    stage.start("--analysis", "triage", "-p", server.pid)
    stage.wait_until(4)
    stage.shoot("triage")
    stage.press("T")
    stage.shoot("threads")


@scene
def memory(stage, hv):
    stage.start("--analysis", "memory", "--", stage.build("owners.c", "orders"), "threads", *["steadily"] * 20)
    stage.wait_until(8)
    stage.shoot("memory")


@scene
def latency(stage, hv):
    shutil.copy(require("redis-server"), HOME.parent)
    server = hv.spawn(HOME.parent / "redis-server", "--bind", "127.0.0.1", "--save", "", "--loglevel", "warning")
    wait_for(lambda: subprocess.run(["redis-cli", "ping"], capture_output=True).returncode == 0, "redis")
    subprocess.run("redis-benchmark -q -P 64 -r 50000 -n 200000 -t set".split(), capture_output=True)
    hv.spawn("sh", "-c", "redis-cli -r -1 -i 0.002 get key:000000000042 >/dev/null")
    hv.spawn("sh", "-c", "redis-cli -r -1 -i 0.4 keys '*:42*' >/dev/null")
    stage.start("--analysis", "latency", "--function", "processCommand", "-p", server.pid)
    stage.wait_until(10)
    stage.shoot("latency")
    stage.press("Tab")
    stage.shoot("slowest-calls")
    stage.press("Enter")
    stage.shoot("slow-call")


@scene
def hosts(stage, hv):
    fleet = Fleet(hv)
    program = HOME / "shop"
    subprocess.run(["gcc", "-O2", "-g", "-pthread", SOURCES / "requests.c", "-o", program], check=True)
    for number, server in enumerate(fleet.add(6), 1):
        server.script("serve", f"exec {program} {'handle' if number == 4 else 'tail'} 100000000")
    stage.start(*fleet.options(), "--", "serve", rows=16)
    stage.wait_until(8)
    stage.shoot("hosts")
    fleet.close()


@scene
def trust(stage, hv):
    stage.start("--", "sh", "-c", "xz -9 </dev/urandom >/dev/null")
    stage.wait_until(3)
    stage.press("i")
    stage.shoot("trust")


@scene
def python(stage, hv):
    shutil.copy(SOURCES / "web_shop.py", HOME)
    server = hv.spawn("gunicorn", "--preload", "--bind", "127.0.0.1:8000", "web_shop")
    (worker,) = wait_for(lambda: children(server.pid), "the worker")
    hv.spawn("wrk", "-t1", "-c4", "-d1h", "http://127.0.0.1:8000/")
    stage.start("-p", worker)
    stage.wait_until(12)
    stage.press("Right")
    stage.shoot("python")


@scene
def diff(stage, hv):
    program = stage.build("words.cpp", "log-stats")
    hv.run("record", "-o", "before.hv", "--", program, "4")
    subprocess.run(["g++", "-Os", "-g", "words.cpp", "-o", program], cwd=HOME, check=True)
    hv.run("record", "-o", "after.hv", "--", program, "4")
    stage.start("diff", "before.hv", "after.hv", "-i")
    stage.wait_for("Change")
    stage.shoot("diff")
    stage.press("Tab", "Up", "Up", "Up", "Up")
    stage.shoot("diff-flame")
    hv.run("export", "before.hv", "-o", "page.html")
    (HOME / "diff.html").write_text(hv.run("diff", "before.hv", "after.hv", "--format", "html").stdout)
    browser = Browser(hv)
    for name, file, scheme, height in (
        ("page", "page.html", "light", 1900),
        ("page-diff", "diff.html", "dark", 1100),
    ):
        browser.resize(1280, height)
        browser.open(HOME / file, scheme).shoot(PROJECT / "screenshots" / f"{name}.png")


@scene
def windows(stage, hv):
    for name in ("hotview.exe", "pdcurses.dll"):
        shutil.copy(BUILD / "windows" / name, HOME)
    variables = [f"{name}={value}" for name, value in wine.variables(HOME / "wine").items()]
    with wine.booted(HOME / "wine"):
        stage.size = 80, 24
        stage.open(*variables, "wine", "hotview.exe", "demo")
        stage.wait_for(r"COLLECTING +0:1\d")
        stage.press("Right")
        stage.shoot("windows")


def isolate():
    socket.sethostname("web-3")
    subprocess.run(["mount", "-t", "tmpfs", "none", HOME.parent], check=True)
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    shutil.copy(BUILD / "hotview", HOME.parent)


def main():
    names = [function.__name__ for function in SCENES]
    if unknown := [name for name in sys.argv[1:] if name not in names]:
        sys.exit(f"There is no scene {unknown[0]}. The scenes are: {' '.join(names)}")
    isolate()
    for function in SCENES:
        if function.__name__ in sys.argv[1:] or not sys.argv[1:]:
            HOME.mkdir()
            hv = Hotview(type("Programs", (), {"folder": HOME.parent}), HOME)
            hv.environment["PATH"] += f":{HOME.parent}"
            stage = Stage(hv)
            try:
                function(stage, hv)
            finally:
                stage.close()
                hv.close()


main()
