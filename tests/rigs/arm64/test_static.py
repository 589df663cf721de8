"""The static aarch64 program, as a server with only BusyBox would get it."""

import pytest

from e2e.test_hardware import check_split

pytestmark = pytest.mark.xdist_group("counters")
STATIC = "/opt/static/hotview"


def test_it_runs_in_an_empty_root(hv):
    assert hv.machine.shell("chroot /opt/static /hotview --version") == hv.run("--version").stdout


def test_it_is_sent_through_busybox_and_collects(hv):
    login = f"sh -c 'export HOME={hv.folder}; eval \"$1\"'"
    result = hv.record("--host", "guest", "--ssh", login, "--", hv.workloads.build("split.c"), 1)
    check_split(result, "hardware")
    assert hv.machine.shell(f"cmp {STATIC} {hv.folder}/.cache/hotview/*/hotview") == ""
