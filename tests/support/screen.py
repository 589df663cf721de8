"""Drives the real binary's screens through its key script: no terminal emulator, and no sleeps.

The program reads a command only when it is idle, so a dump always shows the effect of every key
before it. It still draws through curses, on a pty that is drained here.
"""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import struct
import tempfile
import termios
import threading
from pathlib import Path

from support.hotview import DEADLINE_S, wait_for


class Dump:
    """One frame. Each row is a list of spans: x, text, ink, paper, bold."""

    def __init__(self, rows):
        self.rows = rows
        self.lines = ["".join(span["text"] for span in row).rstrip() for row in rows]
        self.text = "\n".join(self.lines)

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"\n{self.text}\n"

    def styled(self, **style):
        """For each row that has any, the text in that style: styled(ink="warning")."""
        found = (
            "".join(span["text"] for span in row if style.items() <= span.items()).strip()
            for row in self.rows
        )
        return [text for text in found if text]

    @property
    def selected(self):
        """The text under the cursor. The header's badge and tab share its colour, and come first."""
        return self.styled(paper="selected")[-1].lstrip("▌ ")

    def row(self, text):
        """The index of the first line that has the text."""
        found = [y for y, line in enumerate(self.lines) if text in line]
        assert found, f"{text!r} is not in:{self!r}"
        return found[0]

    def line(self, text):
        return self.lines[self.row(text)]


class Screen:
    def __init__(self, hotview, *arguments, columns=80, rows=24, under=(), **environment):
        folder = Path(tempfile.mkdtemp(dir=hotview.folder, prefix=".screen-"))
        folder.chmod(0o755)
        self.hotview, self.dump_path, self.sent = hotview, folder / "dump", bytearray()
        for fifo in (folder / "script", self.dump_path):
            os.mkfifo(fifo)
            fifo.chmod(0o666)
        master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        script = {"TERM": "xterm-256color", "HOTVIEW_SCRIPT": str(folder / "script")}
        variables = {**hotview.environment, **script, **environment}
        self.process = hotview.start(
            *arguments, under=under, stdin=slave, stdout=slave, env=variables
        )
        os.close(slave)
        self.drain = threading.Thread(target=self._drain, args=(master,), daemon=True)
        self.drain.start()

        # Opened for both directions, a FIFO does not end when the program closes it.
        self.dumps = open(self.dump_path, "r+b", buffering=0)
        with contextlib.ExitStack() as held:
            wait_for(lambda: self._hold_once_read(folder / "script", held), "the program to start")
            self.script = open(folder / "script", "r+b", buffering=0)

    def _hold_once_read(self, fifo, held):
        try:
            return held.callback(os.close, os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            return self.process.poll() is not None

    def _drain(self, master):
        with open(master, "rb", buffering=0) as terminal:
            try:
                while data := terminal.read(65536):
                    self.sent += data
            except OSError:
                pass

    def _send(self, *lines):
        self.script.write("".join(f"{line}\n" for line in lines).encode())

    def dump(self):
        self._send(f"dump {self.dump_path}")
        data = b""

        def whole():
            nonlocal data
            while select.select([self.dumps], [], [], 0.2)[0]:
                data += self.dumps.read(1 << 20)
                if data.endswith(b"\n]\n"):
                    return True
            assert self.process.poll() is None, f"it ended: {self.process.stderr.read()}"

        wait_for(whole, "a dump")
        return Dump(json.loads(data))

    def press(self, *keys):
        """Keys as the help names them: Enter, Esc, PgDn, Ctrl-C, q. Returns the screen after them."""
        self._send(*(f"key {key}" for key in keys))
        return self.dump()

    def type(self, text):
        return self.press(*("Space" if letter == " " else letter for letter in text))

    def mouse(self, what, x, y):
        """click, wheel-up or wheel-down."""
        self._send(f"{what} {x} {y}")
        return self.dump()

    def click(self, text):
        dump = self.dump()
        return self.mouse("click", dump.line(text).index(text), dump.row(text))

    def resize(self, columns, rows):
        self._send(f"resize {columns} {rows}")
        return self.dump()

    def wait_for(self, pattern):
        """For a live run: the first frame in which the regular expression is found."""

        def matching():
            dump = self.dump()
            return re.search(pattern, dump.text, re.MULTILINE) and dump

        return wait_for(matching, lambda: f"{pattern!r} in:{self.dump()!r}")

    def finish(self, *keys, status=0):
        """Presses the keys and ends the script, which quits. Returns what was printed afterwards."""
        self._send(*(f"key {key}" for key in keys))
        self.script.close()
        finished = self.hotview.finish(self.process, status)
        self.drain.join(DEADLINE_S)
        self.dumps.close()
        return finished.stderr
