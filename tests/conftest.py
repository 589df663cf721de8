import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.hotview import BUILD, Hotview
from support.sshd import Sshd
from support.terminal import Terminal
from support.workloads import Workloads


def open_folder(prefix):
    """A temporary folder that an unprivileged user can use too."""
    folder = Path(tempfile.mkdtemp(prefix=prefix))
    folder.chmod(0o777)
    return folder


def pytest_configure(config):
    # The workers inherit the variable, so each workload is built once for all of them.
    if not hasattr(config, "workerinput"):
        shared = open_folder("hotview-tests-")
        os.environ["HOTVIEW_TEST_SHARED"] = str(shared)
        config.add_cleanup(lambda: shutil.rmtree(shared, ignore_errors=True))
        if (BUILD / "hotview").exists():
            shutil.copy(BUILD / "hotview", shared)


@pytest.fixture(scope="session")
def workloads():
    return Workloads(Path(os.environ["HOTVIEW_TEST_SHARED"]))


@pytest.fixture
def hv(workloads):
    """The real binary, in an empty folder. What the test started is ended afterwards."""
    hotview = Hotview(workloads, open_folder("hotview-test-"))
    yield hotview
    hotview.close()


@pytest.fixture
def terminal(hv):
    """A tmux server of the test's own."""
    opened = Terminal(hv)
    yield opened
    opened.close()


@pytest.fixture
def sshd(hv):
    """A server that has no hotview."""
    opened = Sshd(hv)
    yield opened
    opened.close()


@pytest.fixture
def perf_map(hv):
    """The path of the perf map of a process that has ended, for the test to write."""
    path = Path(f"/tmp/perf-{hv.spawn('true').pid}.map")
    yield path
    path.unlink(missing_ok=True)
