"""Runs each cmocka program in this folder."""

import subprocess
from pathlib import Path

import pytest

from support.hotview import BUILD, DEADLINE_S, PROJECT

NAMES = sorted(source.stem for source in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.sanitized
@pytest.mark.parametrize("name", NAMES)
def test_cmocka_program(name):
    program = BUILD / "tests" / "unit" / name
    done = subprocess.run([program], cwd=PROJECT, capture_output=True, timeout=DEADLINE_S)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
