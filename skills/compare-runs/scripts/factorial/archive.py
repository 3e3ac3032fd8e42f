"""Reading one run folder. A file that cannot be read costs a notice, never the report."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from common import files, jsonl, nested
from common.problems import InputError, Notice, skipped_lines
from factorial import discovery, evaluation, technologies
from factorial.model import Evaluation, Finding, Run

MAX_FILE_BYTES = 4 << 20
MAX_FILES_IN_RUN = 5000
MAX_MANIFEST_DEPTH = 2
# A clone or a copy writes one folder's files moments apart, in no meaningful order.
STALE_AFTER_SECONDS = 600

_SOURCE = re.compile(
    r"\.(?:c|cc|clj[cs]?|cpp|cs|dart|erl|exs?|fs|go|h|hpp|hs|java|[jt]sx?|kt|lua|m|mjs|ml|php|py|rb"
    r"|rs|scala|sh|sql|swift|zig)$"
)
# Installed, built or copied, so neither the run's own source nor its own manifests.
_NOT_SOURCE = re.compile(
    r"\..*|__pycache__|_?build|coverage|deps|dist|htmlcov|node_modules|obj|runs|site-packages"
    r"|summary|target|vendor|venv"
)


@dataclass(frozen=True)
class Folder:
    """A run whose factors are still to be settled: `factors` holds what _meta.json gives."""

    run: Run
    stack_factors: dict[str, str]


def read(path: Path, root: Path, notices: list[Notice]) -> Folder:
    name = discovery.RUN_NAME.fullmatch(path.name)
    assert name is not None
    meta = read_object(path / "_meta.json", notices)
    judged = _evaluation(path / "evaluation.md", notices)
    findings, bad_lines = _findings(path / "findings.jsonl", notices) if judged else (None, 0)
    own_files = list(islice(_own_files(path), MAX_FILES_IN_RUN))
    manifests = {
        file: read_text(path / file, notices) or ""
        for file in own_files
        if file.count("/") <= MAX_MANIFEST_DEPTH and _is_manifest(file)
    }
    shape = evaluation.shape(read_text(path / "summary" / "index.md", notices) or "")
    scores = read_object(path / "scores.json", notices)
    run = Run(
        path=path.relative_to(root).as_posix(),
        cell=path.parent.relative_to(root).as_posix(),
        factors=discovery.as_factors(meta.get("run_config")),
        replicate=int(name[1]),
        failed=bool(name[2]) or meta.get("succeeded") is False,
        evaluation=judged,
        findings=findings,
        bad_findings_lines=bad_lines,
        scores={
            key: number
            for key, value in scores.items()
            if (number := nested.as_number(value)) is not None and math.isfinite(number)
        },
        stack=technologies.stack(shape, manifests, judged.dependencies if judged else ""),
        stale=judged is not None and _is_stale(path, own_files),
    )
    return Folder(run, discovery.as_factors(read_object(path / "stack.json", notices)))


def read_text(path: Path, notices: list[Notice]) -> str | None:
    """A file's text, or None where it is absent or unreadable."""
    if not os.path.lexists(path):
        return None
    try:
        return files.read_text(path, MAX_FILE_BYTES)
    except InputError as error:
        notices.append(Notice("unreadable", f"{error} What it holds is unknown here."))
        return None


def read_object(path: Path, notices: list[Notice]) -> dict[str, Any]:
    """A JSON object, or an empty one where the file is absent or unreadable."""
    text = read_text(path, notices)
    if text is None:
        return {}
    try:
        data = jsonl.loads(text.encode())
    except ValueError:
        data = None
    if isinstance(data, dict):
        return data
    message = f"{path}: not a valid JSON object, so it was not used. Repair it or copy it again."
    notices.append(Notice("unreadable", message))
    return {}


def _evaluation(path: Path, notices: list[Notice]) -> Evaluation | None:
    if not os.path.lexists(path):
        # Says so if the folder is closed to us, which would look like a missing evaluation.
        files.children(path.parent, notices)
        return None
    return evaluation.parse(read_text(path, notices) or "")


def _findings(path: Path, notices: list[Notice]) -> tuple[tuple[Finding, ...] | None, int]:
    text = read_text(path, notices)
    if text is None:
        return None, 0
    found, bad = [], []
    for number, (records, whole) in enumerate(_entries(text), 1):
        parsed = [evaluation.finding(record) for record in records]
        found += [finding for finding in parsed if finding]
        if not whole or None in parsed:
            bad.append(number)
    if bad:
        notices.append(skipped_lines(path, bad, "findings"))
    return tuple(found), len(bad)


def _entries(text: str) -> list[tuple[list[jsonl.Record], bool]]:
    """Each line's objects, and whether that is all of it. Models also write one JSON array."""
    text = re.sub(r"(?m)^```\w*$", "", text)
    lines = [jsonl.objects_in(line.encode()) for line in text.split("\n")]
    if all(whole for _, whole in lines):
        return lines
    document = jsonl.objects_in(text.strip().removeprefix("[").removesuffix("]").encode())
    return [document] if document[1] else lines


def _own_files(run: Path) -> Iterator[str]:
    """The run's source files and manifests, relative to it."""
    for folder, folders, names in os.walk(run):
        folders[:] = sorted(name for name in folders if not _NOT_SOURCE.fullmatch(name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(run).parts)
        for name in sorted(names):
            if not name.startswith(".") and (_SOURCE.search(name) or _is_manifest(name)):
                yield prefix + name


def _is_manifest(file: str) -> bool:
    return bool(technologies.vocabulary().manifest_name.match(file.rpartition("/")[2]))


def _is_stale(run: Path, own_files: list[str]) -> bool:
    evaluated = _modified(run / "evaluation.md")
    changes = (_modified(run / file) or 0 for file in own_files)
    return evaluated is not None and max(changes, default=0) > evaluated + STALE_AFTER_SECONDS


def _modified(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None
