"""Our readers on what the installed libraries write today."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.training_files import WRITTEN, assert_read_as_written


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    subprocess.run([sys.executable, Path(__file__).with_name("write_runs.py"), folder], check=True)
    if os.environ.get("RUNVERDICT_KEEP"):
        shutil.rmtree(WRITTEN, ignore_errors=True)
        shutil.copytree(folder, WRITTEN)
    return folder


def test_every_writers_run_is_read_as_written(fresh):
    cases = sorted(fresh.glob("*/expected.json"))
    assert len(cases) == 6
    for expected in cases:
        assert_read_as_written(expected.parent)
