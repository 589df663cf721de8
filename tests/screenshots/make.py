"""Regenerates screenshots/*.png from the real program in tmux: `make screenshots [S='NAME ...']`.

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

from render import render
from support.hotview import BUILD, PROJECT, Hotview, process_state, wait_for
from support.terminal import Terminal
from support.workloads import SOURCES, require

HOME = Path("/srv/app")
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
SCENES = []


class Stage(Terminal):
    def start(self, *arguments, columns=80, rows=24):
        self.size = columns, rows
        self.open("TERM=tmux-256color", "hotview", *arguments, columns=columns, rows=rows)

    def resize(self, columns, rows):
        self.size = columns, rows
        super().resize(columns, rows)

    def wait_until(self, second):
        self.wait_for(rf"(COLLECTING|PAUSED) +0:{second:02}")

    def shoot(self, name, theme="dark"):
        time.sleep(0.7)
        picture = render(self.screen(colours=True), *self.size, theme)
        picture.quantize(128, dither=0).save(PROJECT / "screenshots" / f"{name}.png", optimize=True)
        print(f"screenshots/{name}.png")

    def build(self, source, name):
        compiler = "g++" if source.endswith(".cpp") else "gcc"
        for file in (source, "workload.h"):
            shutil.copy(SOURCES / file, HOME)
        subprocess.run([compiler, "-O2", "-g", "-pthread", source, "-o", name], cwd=HOME, check=True)
        return f"./{name}"


def scene(function):
    SCENES.append(function)


@scene
def redis(stage, hv):
    hv.spawn(require("redis-server"), "--bind", "127.0.0.1", "--save", "")
    wait_for(lambda: hv.finish(hv.spawn("redis-cli", "ping"), None).returncode == 0, "redis")
    load = "redis-benchmark -l -q -P 64 -r 500000 -t set,get,zadd"
    hv.spawn(*load.split(), stdout=subprocess.DEVNULL)
    stage.start()
    stage.wait_for(r"Command *│\n.* [1-9]\d\.\d .*redis-server")
    stage.shoot("configure")
    stage.type("redis-s\r")
    stage.wait_until(14)
    stage.press("Right")
    stage.shoot("hotspots")
    stage.shoot("hotspots-light", "light")
    stage.press("?")
    stage.shoot("help")


@scene
def regions(stage, hv):
    target = hv.spawn(stage.build("stages.c", "orders"), "stop")
    wait_for(lambda: process_state(target.pid) == "T", "the target to stop itself")
    stage.start("--paused", "-p", target.pid, rows=16)
    for second, key, moves_on in ((2, "c", False), (5, "p", True), (11, "p", True)):
        stage.wait_until(second)
        if moves_on and second < 10:
            target.send_signal(signal.SIGUSR1)
        stage.press(key)
    stage.wait_for("PAUSED")
    target.send_signal(signal.SIGUSR1)
    stage.wait_until(13)
    stage.press("Right")
    stage.shoot("regions")


def isolate():
    socket.sethostname("web-3")
    subprocess.run(["mount", "-t", "tmpfs", "none", HOME.parent], check=True)
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    shutil.copy(BUILD / "hotview", HOME.parent)


def main():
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
