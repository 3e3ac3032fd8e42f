"""From a RUN on the command line to runs. A new harness is one module and one line below."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import files, jsonl, siblings
from common.problems import InputError, Notice, counted, listed, nearest
from evalcompare import SKILL
from evalcompare.model import Run
from evalcompare.readers import fields, harbor, inspect_ai, lm_eval, native, records, swebench, tau

MAX_FOLDER_DEPTH = 6

# (whether it is this harness's, how to read it), for a folder that is one run or job ...
_FOLDERS = (
    (native.claims, native.read),
    (harbor.claims_folder, harbor.read_folder),
    (swebench.claims_folder, swebench.read_folder),
)
# ... and for a parsed JSON document.
_DOCUMENTS = (inspect_ai, lm_eval, swebench, harbor, tau)
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")

Reading = Callable[[], list[Run]]


def locate(given: str, runs_dir: Path) -> Path:
    """A RUN is an id in the runs folder, or a path."""
    choices = [runs_dir / given, Path(given)]
    is_id = Path(given).name == given and given != ".."
    for path in choices if is_id else reversed(choices):
        if given and os.path.lexists(path):
            return path
    ids = [path.name for path in files.children(runs_dir if is_id else Path(given).parent)]
    if close := nearest(Path(given).name, ids):
        advice = f"The nearest are: {listed(close)}."
    elif ids and is_id:
        advice = f"The runs there are: {listed(reversed(ids))}."
    else:
        advice = "Give a run's path, or point --runs-dir at the folder that holds the runs."
    raise InputError(f"{given}: no such path, and no such run in {runs_dir}. {advice}")


def read(path: Path, score: str | None, skipped: list[Notice] | None) -> list[Run]:
    """The runs at a path, oldest first.

    In a folder of runs, an unusable one is noted in `skipped`; without that list it is an error.
    """
    try:
        if files.is_dir(path):
            return _in_time_order(path, _read_folder(path, score, skipped))
        if path.name == native.RECORDS and native.claims(path.parent):
            return native.read(path.parent, score)
        return _read_file(path, score)
    except InputError as error:
        raise InputError(f"{error}{siblings.hint(path, SKILL)}") from None


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path, score: str | None) -> list[Run]:
    if _suffix(path) == ".eval":
        return inspect_ai.read_archive(path, score)
    if lm_eval.SAMPLES.fullmatch(path.name):
        return lm_eval.read_samples([path], score)
    start = files.head(path).lstrip()
    if not start or files.is_binary(start):
        raise records.NotResults(
            f"{path}: is {'not a text file' if start else 'empty'}. Give a harness's result file, "
            "or save the scores as CSV."
        )
    if start.startswith((b'{"type":"session"', b'{"type": "session"')):
        raise records.NotResults(
            f"{path}: is one transcript, which has no scores. Give the run's folder."
        )
    if _suffix(path) in (".jsonl", ".ndjson") and not start.startswith(b"["):
        return records.read_lines(path, score)
    if _suffix(path) in (".csv", ".tsv") or not start.startswith((b"{", b"[")):
        return records.read_table(path, score)
    if _is_json_lines(start):
        return records.read_lines(path, score)
    document = jsonl.read_json(path)
    for reader in _DOCUMENTS:
        if reader.claims(document):
            runs: list[Run] = reader.read(path, document, score)
            return runs
    return records.read_document(path, document, score)


def _is_json_lines(start: bytes) -> bool:
    first, _, rest = start.partition(b"\n")
    return first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{") and first[:1] == b"{"


def _read_folder(folder: Path, score: str | None, skipped: list[Notice] | None) -> list[Run]:
    runs: list[Run] = []
    failures: list[InputError] = []
    passed_over: list[InputError] = []
    unlisted: list[Notice] = []
    readings = list(_readings(folder, score, unlisted))
    # Loose tables count only where no harness's own files are found: they are often exports.
    for loose in (False, True):
        for reading in (reading for is_loose, reading in readings if is_loose == loose):
            try:
                runs += reading()
            except records.NotResults as error:
                passed_over += [error] if loose else []
            except InputError as error:
                failures.append(error)
        if any(run.harness != records.HARNESS for run in runs):
            runs = [run for run in runs if run.harness != records.HARNESS]
            break
    failures += [InputError(notice.message) for notice in unlisted]
    if failures and (skipped is None or not runs):
        raise failures[0]
    if not runs:
        raise records.NotResults(
            f"{folder}: holds no benchmark results. Give a run's folder or result file, or a CSV "
            "or JSONL with a task id and a score." + "".join(f" {e}" for e in passed_over[:1])
        )
    if skipped is not None:
        skipped += [Notice("skipped_run", f"{e} It was left out.") for e in failures]
        if passed_over:
            message = f"Passed over {counted(len(passed_over), 'table')} in {folder}. The first:"
            skipped.append(Notice("skipped_files", f"{message} {passed_over[0]}"))
    # A SWE-bench run leaves both a report and a folder of logs.
    reported = {run.name for run in runs if run.harness == "SWE-bench" and files.is_file(run.path)}
    return [run for run in runs if not (run.name in reported and files.is_dir(run.path))]


def _readings(
    root: Path, score: str | None, notices: list[Notice]
) -> Iterator[tuple[bool, Reading]]:
    """Whatever below a folder may be a run: whether it is a loose table, and how to read it."""
    whole: list[Reading] = []

    def enter(folder: Path) -> bool:
        if folder != root and folder.name.startswith("."):
            return False
        try:
            reader = next((read for claims, read in _FOLDERS if claims(folder)), None)
        except InputError as error:
            notices.append(Notice("unreadable", str(error)))
            return False
        if reader:
            whole.append(partial(reader, folder, score))
        return reader is None

    paths = (
        files.walk(root, notices, max_depth=MAX_FOLDER_DEPTH, enter=enter) if enter(root) else []
    )
    stamps: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        if match := lm_eval.SAMPLES.fullmatch(path.name):
            stamps.setdefault((path.parent, match["stamp"]), []).append(path)
        elif _suffix(path) in (".eval", ".json", *_TABLE_SUFFIXES):
            yield _suffix(path) in _TABLE_SUFFIXES, partial(_read_file, path, score)
    for (folder, stamp), samples in stamps.items():
        if lm_eval.results_file(folder, stamp) is None:
            whole.append(partial(lm_eval.read_samples, samples, score))
    yield from ((False, reading) for reading in whole)


def _in_time_order(folder: Path, runs: list[Run]) -> list[Run]:
    """By recorded start, else by a date in the name. File times change with every copy."""
    # A link such as `latest` is a second name for a run.
    real = {os.path.realpath(run.path) for run in runs if not run.path.is_symlink()}
    runs = [
        run for run in runs if not (run.path.is_symlink() and os.path.realpath(run.path) in real)
    ]
    runs.sort(key=lambda run: files.natural_key(run.path))
    times = [run.started or fields.moment(run.name) for run in runs]
    if None not in times:
        return [run for _, run in sorted(zip(times, runs, strict=True), key=lambda t: t[0] or 0)]
    if len({run.path for run in runs}) == 1:
        return runs
    notice = Notice(
        "order_by_name",
        f"Not every run in {folder} records when it started, so they are in name order, and the "
        "first is the baseline. Name the runs one by one to choose the order.",
    )
    return [replace(runs[0], notices=(*runs[0].notices, notice)), *runs[1:]]
