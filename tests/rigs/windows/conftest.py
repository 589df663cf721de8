import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.wine import WindowsHotview, booted, build_programs

ADDR_NO_RANDOMIZE = 0x40000


def pytest_sessionstart(session):
    """One Wine serves all the workers."""
    # Wine needs a fixed page just above its loader, and exits silently when a random heap lies there.
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)
    if hasattr(session.config, "workerinput"):
        return
    shared = Path(os.environ["HOTVIEW_TEST_SHARED"])
    stack = ExitStack()
    session.config.add_cleanup(stack.close)
    with ThreadPoolExecutor() as pool:
        built = pool.submit(build_programs, shared / "programs")
        stack.enter_context(booted(shared / "wine"))
        built.result()


@pytest.fixture
def win(hv):
    """hotview.exe, in the folder of `hv`, with work.exe and its PDB."""
    hotview = WindowsHotview(hv.workloads, hv.folder)
    hotview.started, hotview.recordings = hv.started, 100
    hotview.provide("work.exe", "work.pdb")
    return hotview
