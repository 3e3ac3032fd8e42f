"""The wheel, the runverdict command and the manifests."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from runverdict import bundle
from runverdict.command import main
from support import ROOT, script_of
from vendor import ALL_SKILLS


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A one-skill bundle that a test can change, as a later release would."""
    source = tmp_path / "release" / "runs-diff"
    (source / "scripts").mkdir(parents=True)
    for name in ("SKILL.md", "old.md", "scripts/runs_diff.py"):
        (source / name).write_text("first\n")
    monkeypatch.setattr(bundle, "SKILLS", {"runs-diff": source})
    monkeypatch.chdir(tmp_path)
    return source


def test_installing_again_updates_and_keeps_the_users_own_files(release, tmp_path):
    target = tmp_path / ".claude" / "skills" / "runs-diff"
    assert main(["install"]) == 0
    (target / "mine.md").write_text("my notes")
    (release / "SKILL.md").write_text("second\n")
    (release / "old.md").unlink()
    assert main(["install"]) == 0
    assert {path.name: path.read_text() for path in target.glob("*.md")} == {
        "SKILL.md": "second\n",
        "mine.md": "my notes",
    }


@pytest.mark.parametrize("edited", ["SKILL.md", "old.md"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_an_edit_is_replaced_only_with_force(release, tmp_path, capsys, edited, by_hand):
    target = tmp_path / ".agents" / "skills" / "runs-diff"
    command = ["install", str(tmp_path), "--agent", "codex"]
    assert shutil.copytree(release, target) if by_hand else main(command) == 0
    (target / edited).write_text("edited")
    (release / "scripts" / "runs_diff.py").write_text("second\n")
    assert main(command) == 2
    assert edited in capsys.readouterr().err
    assert ((target / edited).read_text(), script_of("runs-diff", target.parent).read_text()) == (
        "edited",
        "first\n",
    )
    assert main([*command, "--force"]) == 0
    assert (target / edited).read_text() == "first\n"


def test_user_install_of_chosen_skills(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main(["install", "--user", "--skill", "runs-diff", "--skill", "sweep-stats"]) == 0
    installed = sorted(path.name for path in (tmp_path / ".claude" / "skills").iterdir())
    assert installed == ["runs-diff", "sweep-stats"]
    assert main(["install", str(tmp_path / "absent")]) == 2


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"runverdict"}
        archive.extractall(tmp_path / "site")

    def runverdict(*arguments):
        command = [sys.executable, "-m", "runverdict", *arguments]
        return subprocess.run(command, cwd=tmp_path / "site", capture_output=True, encoding="utf-8")

    demo = runverdict("demo").stdout
    assert demo.startswith("# Runs diff: runverdict/assets/")
    assert demo.endswith("B clearly better (Δ > 2σ across seeds)\n")
    assert runverdict("runs-diff", "absent", "other").returncode == 2
    assert runverdict("install", tmp_path).returncode == 0
    for skill in ALL_SKILLS:
        shipped, source = (
            {p.relative_to(top) for p in top.rglob("[!.]*.*") if "__pycache__" not in p.parts}
            for top in (tmp_path / ".claude" / "skills" / skill, ROOT / "skills" / skill)
        )
        assert shipped == source


def test_one_version_and_one_set_of_dependencies():
    project = (ROOT / "pyproject.toml").read_text()
    version = re.search(r'^version = (".*")', project, re.M)[1]
    plugin = json.loads((ROOT / ".claude-plugin" / "plugin.json").read_text())
    marketplace = json.loads((ROOT / ".claude-plugin" / "marketplace.json").read_text())
    assert f'"{plugin["version"]}"' == version
    assert [entry["name"] for entry in marketplace["plugins"]] == [plugin["name"]]
    for skill in ALL_SKILLS:
        assert f"version: {version}" in (ROOT / "skills" / skill / "SKILL.md").read_text("utf-8")
        header = re.findall(r'"\w+>=[\d.]+"', script_of(skill).read_text())
        assert header and all(requirement in project for requirement in header)
