"""Copying skills into a project, and updating them without losing anyone's edits.

Each installed skill has a record of the files as they were copied. A file that no longer matches
its record is the user's, and only --force replaces it.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from runverdict import bundle

SKILL_FOLDERS = {"claude": ".claude/skills", "codex": ".agents/skills"}
RECORD = ".runverdict.json"
RECORD_VERSION = 1

Digests = dict[str, str]


def install(home: Path, agent: str, skills: Sequence[str], *, force: bool) -> int:
    """Install every skill that can be. Exit 2 if any could not."""
    if not home.is_dir():
        return _fail(f"{home}: no such folder. Give the project's folder, or create it first.")
    code = 0
    for skill in skills:
        target = home / SKILL_FOLDERS[agent] / skill
        try:
            code = _install_one(bundle.SKILLS[skill], target, force=force) or code
        except OSError as error:
            where = error.filename or target
            code = _fail(f"{where}: {error.strerror}. Check the path and its permissions.")
    return code


def _install_one(source: Path, target: Path, *, force: bool) -> int:
    shipped, present, recorded = _digests(source), _digests(target), _recorded(target)
    changed = [name for name in shipped if present.get(name) != shipped[name]]
    retired = [name for name in present if name in recorded and name not in shipped]
    edited = [n for n in changed + retired if n in present and present[n] != recorded.get(n)]
    if edited and not force:
        shown = ", ".join(edited[:5]) + (f" and {len(edited) - 5} more" if edited[5:] else "")
        return _fail(
            f"{target}: left as it is, because it has edits or was not installed by this command "
            f"({shown}). Save what you need, then add --force to replace those files."
        )
    for name in changed:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, _draft(target / name))
        _draft(target / name).replace(target / name)
    for name in retired:
        (target / name).unlink()
    record = {"version": RECORD_VERSION, "files": shipped}
    _draft(target / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    _draft(target / RECORD).replace(target / RECORD)
    state = "installed" if not present else "updated" if changed or retired else "up to date"
    print(f"{state}: {target}")
    return 0


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.tmp")


def _digests(folder: Path) -> Digests:
    """Line ends are left out, since git on Windows changes them without anyone's editing."""
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(
            path.read_bytes().replace(b"\r\n", b"\n")
        ).hexdigest()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.name != RECORD and "__pycache__" not in path.parts
    }


def _recorded(target: Path) -> Digests:
    try:
        return dict(json.loads((target / RECORD).read_bytes())["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 2
