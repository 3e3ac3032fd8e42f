"""The contract that all five scripts keep."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import ROOT, run_skill, script_of, strict_json, without_packages
from vendor import ALL_SKILLS

pytestmark = pytest.mark.parametrize("skill", ALL_SKILLS)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_works_copied_alone_in_any_locale_and_changes_nothing(skill, inputs, tmp_path):
    skills = tmp_path / ".claude" / "skills"
    shutil.copytree(ROOT / "skills" / skill, skills / skill, symlinks=True)
    assert not any(path.is_symlink() for path in skills.rglob("*"))
    data = inputs["compare-runs"][0].parent
    before = snapshot(data)
    alone = subprocess.run(
        [sys.executable, script_of(skill, skills), *inputs[skill]],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "LANG": "C", "LC_ALL": "C"},
        capture_output=True,
    )
    assert (alone.returncode, alone.stderr) == (0, b"")
    assert 200 < len(alone.stdout.decode()) < 20_000
    assert snapshot(data) == before


def test_json_is_strict_and_the_same_without_orjson(skill, inputs, tmp_path):
    arguments = [*(a for a in inputs[skill] if a not in ("--output", "-")), "--json"]
    usual, plain = (
        strict_json(run_skill(skill, *arguments, cwd=tmp_path, env=variables).stdout)
        for variables in ({}, without_packages(tmp_path / "blocked", "orjson"))
    )
    assert usual["schema"] == f"{skill}/1"
    assert all(warning.keys() == {"code", "message"} for warning in usual["warnings"])
    assert usual | {"generated": None} == plain | {"generated": None}


def test_a_missing_path_is_one_line_and_exit_2(skill, inputs, tmp_path):
    done = run_skill(skill, "no-such-run", *inputs[skill][1:], cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no-such-run" in done.stderr


@pytest.mark.parametrize(
    "owner", ["sweep-stats", "runs-metrics-compare", "compare-runs", "runs-diff"]
)
def test_another_skills_input_names_that_skill(skill, owner, inputs, tmp_path):
    if skill == owner or (owner == "runs-diff" and skill in ("sweep-stats", "star-expt-analyst")):
        pytest.skip("this skill reads that input")
    given = [inputs[owner][0]]
    if skill in ("runs-diff", "runs-metrics-compare"):
        given.append(shutil.copytree(given[0], tmp_path / "second"))
    done = run_skill(skill, *given, cwd=tmp_path)
    assert f"{owner} skill" in done.stderr + done.stdout


def test_a_closed_pipe_is_quiet(skill, inputs, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, script_of(skill), *inputs[skill]]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_is_quiet(skill, inputs, tmp_path):
    # The signal comes as the script first touches its input, so that no timing is involved.
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, details: event == 'open' and 'sults' in str(details[0])"
        f" and signal.raise_signal({int(signal.SIGINT)}))"
    )
    done = run_skill(skill, *inputs[skill], cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (130, "interrupted\n")
