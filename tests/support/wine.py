"""hotview.exe under Wine, and the Windows programs that it is tried on."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from support.hotview import BUILD, DEADLINE_S, PROJECT, Hotview

PROGRAMS = PROJECT / "tests/rigs/windows/programs"
MINGW = "x86_64-w64-mingw32-gcc"


def variables(prefix):
    return {"WINEPREFIX": str(prefix), "WINEDLLOVERRIDES": "mscoree=;mshtml=", "WINEDEBUG": "-all"}


@contextlib.contextmanager
def booted(prefix):
    """Wine's services would hold the pipes of whichever program started them, so they start here."""
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(prefix), "LANG": "C.UTF-8", **variables(prefix)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    prefix.mkdir()

    def run(*command, check=True):
        subprocess.run(command, env=environment, check=check, timeout=2 * DEADLINE_S, **quiet)

    try:
        run("wineserver", "--persistent")
        run("wine", "winecfg", "-v", "win10")
        yield
    finally:
        run("wineserver", "--kill", check=False)
        run("wineserver", "--wait")


def with_pdb():
    """A compiler that leaves a PDB, and no symbols in the program itself."""
    library = subprocess.run([MINGW, "-print-libgcc-file-name"], capture_output=True, text=True).stdout
    flags = "--target=x86_64-w64-mingw32 -g -gcodeview -fuse-ld=lld -Wl,--pdb= -Wl,-s"
    return ["clang", *flags.split(), f"-L{Path(library).parent}"]


def build_programs(folder):
    def build(compiler, source, name, *flags):
        command = [*compiler, "-O2", "-municode", PROGRAMS / source, "-o", name, *flags]
        subprocess.run(command, cwd=folder, check=True)

    folder.mkdir()
    build(with_pdb(), "work.c", "work.exe")
    for name in ("plugin.dll", "served.dll"):
        build(with_pdb(), "work.c", name, "-shared")
    build([MINGW, "-g"], "work.c", "gnu.exe")
    build([MINGW], "relay.c", "relay.exe", "-lws2_32")


class WindowsHotview(Hotview):
    def __init__(self, workloads, folder):
        super().__init__(workloads, folder)
        self.program = BUILD / "windows/hotview.exe"
        self.environment |= variables(workloads.folder / "wine")

    def start(self, *arguments, **options):
        return super().start(*arguments, under=["wine"], **options)

    def provide(self, *names, to="."):
        """Copies built programs into the test's folder."""
        (self.folder / to).mkdir(exist_ok=True)
        for name in names:
            shutil.copy(self.workloads.folder / "programs" / name, self.folder / to)

    def start_work(self, *arguments):
        """Returns the process, and its id in Windows."""
        process = self.spawn("wine", "work.exe", *arguments)
        return process, int(process.stdout.readline().split()[1])
