"""What is kept between runs changes no answer, and stays the user's own."""

import os

import pytest

from support import machine
from support.workloads import SOURCES, require


def entries(hv, kind=""):
    return sorted((hv.folder / ".cache/hotview/derived").glob(f"{kind}*"))


@pytest.fixture
def recording(hv):
    """A compile has enough call sites for their rules to be kept."""
    hv.require_mode("timer")
    if hv.finish(hv.spawn(require("perf"), "stat", "-e", "cpu-clock:u", "true"), None).returncode:
        pytest.skip("perf does not work here")
    flags = ["-q", "-o", "perf.data", "-N", "--no-bpf-event", "--user-callchains", "-e", "cpu-clock", "-F", 999]
    flags += ["--call-graph", "dwarf"]
    hv.finish(hv.spawn("perf", "record", *flags, "--", "g++", "-fsyntax-only", SOURCES / "regex.cpp"))
    return lambda: sorted(hv.run("export", "perf.data", "--format", "folded").stdout.splitlines())


@pytest.mark.sanitized
def test_a_cache_that_is_empty_full_or_damaged_gives_the_same_stacks(hv, recording):
    first = recording()
    assert entries(hv, "rules") and all(entry.stat().st_mode & 0o77 == 0 for entry in entries(hv))
    for entry in entries(hv):
        os.utime(entry, (1, 1))
    assert recording() == first
    assert all(entry.stat().st_mtime > 1 for entry in entries(hv)), "each entry was used"
    for number, entry in enumerate(entries(hv)):
        data = entry.read_bytes()
        entry.write_bytes(data[: len(data) // 2] + bytes(number % 2 * (len(data) - len(data) // 2)))
    assert recording() == first


def test_the_entries_that_were_used_longest_ago_make_room(hv, recording):
    folder = hv.folder / ".cache/hotview/derived"
    folder.mkdir(0o700, parents=True)
    for age in range(1, 6):
        with open(folder / f"old-{age}", "wb") as file:
            file.truncate(60 << 20)
        os.utime(file.name, (100 - age, 100 - age))
    recording()
    assert sum(entry.stat().st_size for entry in entries(hv)) <= 256 << 20
    assert (folder / "old-1").exists() and not (folder / "old-5").exists()


def test_a_folder_that_others_may_write_to_is_not_used(hv, recording):
    folder = hv.folder / ".cache/hotview/derived"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert recording() and not entries(hv)


def test_root_makes_no_folder_in_the_home_of_another_user(hv, recording):
    machine.skip_without(os.geteuid() == 0, "root")
    os.chown(hv.folder, 65534, 65534)
    assert recording() and not (hv.folder / ".cache").exists()
