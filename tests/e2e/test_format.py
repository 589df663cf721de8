"""The result format as docs/format.md specifies it, and the files of every released version."""

import json
import re
import subprocess

import pytest

from support.hotview import PROJECT, Result
from support.made_result import read_records

FIXTURES = PROJECT / "tests" / "fixtures"
ROW = re.compile(r"^\| (\d+) \| `(\w+)` \| (.*) \|$", re.MULTILINE)


def documented():
    rows = ROW.findall((PROJECT / "docs" / "format.md").read_text())
    return {int(number): (name, fields.split(", ")) for number, name, fields in rows}


def test_the_specification_lists_every_field_that_is_written():
    source = (PROJECT / "src" / "stream" / "layouts.c").read_text()
    header = (PROJECT / "src" / "stream" / "records.h").read_text()
    kept = re.findall(r"RECORD_(\w+)", header.split("RECORD_PROBE_BEGIN")[0])
    layouts = dict(re.findall(r"\[RECORD_(\w+)\] = \{(.*?)\},", source, re.DOTALL))
    written = [(name, re.findall(r"F\((?:\w+\.)?(\w+)\)", layouts[name])) for name in kept]
    assert documented() == dict(enumerate(written, 1))


def test_a_result_can_be_read_by_the_specification_and_holds_no_environment(hv, workloads):
    environment = {**hv.environment, "PASSWORD": "not-for-the-result"}
    result = hv.record("--", workloads.build("split.c"), "0.2", env=environment)
    records = [(documented()[kind][0], body) for kind, body in read_records(result.path.read_bytes())]
    names = [name for name, _ in records]
    assert (names[0], names[-1]) == ("RUN", "END")
    assert names.count("SAMPLE") == result.report()["samples"]
    assert not any(b"not-for-the-result" in body for _, body in records)


def holds(now, then):
    """Whether everything that was said then is still said. More may be."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == pytest.approx(then) if isinstance(then, float) else now == then


@pytest.mark.sanitized
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("version-*.hv")), ids=lambda path: path.stem)
def test_the_results_of_every_release_open_whole_with_the_same_fields(hv, path):
    for arguments, then in json.loads(path.with_suffix(".json").read_text()).items():
        assert holds(Result(hv, path).report(*arguments.split()), then["json"]), arguments
        text = hv.run("report", path, "--format", "csv", *arguments.split()).stdout
        assert text.startswith(then["csv"]), arguments


@pytest.mark.sanitized
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("version-*.hv")), ids=lambda path: path.stem)
def test_a_cut_or_damaged_result_is_never_passed_off_as_whole(hv, path):
    whole = path.read_bytes()
    for at in [*range(0, len(whole), len(whole) // 9), len(whole) - 1]:
        for data in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            (hv.folder / "harmed.hv").write_bytes(data)
            done = hv.run("report", "harmed.hv", "--format", "json", status=None)
            if done.returncode:
                assert done.returncode == 1 and "cannot read harmed.hv" in done.stderr
            else:
                assert not json.loads(done.stdout)["complete"]


def test_the_agent_speaks_the_first_version_which_every_front_end_reads(hv):
    agent = hv.start("agent", stdin=subprocess.PIPE)
    assert agent.stdout.buffer.read(12) == b"\x89HOTVIEW\1\0\0\0"
