"""Finding an experiment's run folders, and the factors that a cell's name spells."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from common import files, nested, siblings
from common.problems import InputError, Notice, listed

MAX_CELL_DEPTH = 16
# Any of these marks an experiment, even before its first run.
SETUP = ("REQUIREMENTS.json", "design.csv", "workspace.yaml", "retort.db")
RUN_NAME = re.compile(r"rep([0-9]{1,9})(-failed)?")
_NOT_A_RUN = re.compile(r"salvaged-.*|rep[0-9][^=]*")


def check_experiment(root: Path) -> None:
    """Refuse a folder that is not an experiment, saying what is there instead."""
    if not files.is_dir(root):
        parent = next(folder for folder in root.absolute().parents if files.is_dir(folder))
        cause = "is not a folder" if os.path.lexists(root) else "no such folder"
        hint = siblings.hint(root, "compare-runs") if files.is_file(root) else ""
        raise InputError(
            f"{root}: {cause}. Give the experiment folder, the one that holds runs/. "
            f"Folders in {parent}: {_folders_in(parent)}.{hint}"
        )
    is_set_up = files.is_dir(root / "runs") or any(files.is_file(root / name) for name in SETUP)
    if not is_set_up and not _is_empty(root):
        above = [folder for folder in root.absolute().parents if _has_runs(folder, root)]
        near = above[:1] or [child for child in files.children(root) if _has_runs(child)]
        advice = f"Try {listed(near)}." if near else f"Folders in it: {_folders_in(root)}."
        raise InputError(
            f"{root}: has no runs/ folder, so it is not a retort experiment. {advice}"
            + siblings.hint(root, "compare-runs")
        )


def _is_empty(folder: Path) -> bool:
    unreadable: list[Notice] = []
    return not files.children(folder, unreadable) and not unreadable


def _has_runs(folder: Path, holding: Path | None = None) -> bool:
    runs = folder / "runs"
    return files.is_dir(runs) and (holding is None or holding.absolute().is_relative_to(runs))


def _folders_in(folder: Path) -> str:
    names = [path.name for path in files.children(folder) if files.is_dir(path)]
    return listed((name for name in names if not name.startswith(".")), 30) or "none"


def run_folders(root: Path, notices: list[Notice]) -> tuple[list[Path], list[Path]]:
    """The run folders, and the look-alikes that were skipped.

    A `/` in a level makes a cell deeper. Nothing inside a run is another run.
    """
    runs: list[Path] = []
    skipped: list[Path] = []
    seen = {os.path.realpath(root), os.path.realpath(root / "runs")}

    def visit(folder: Path, depth: int) -> None:
        # Real folders come first, so that a link such as `latest` never names the cell.
        for path in sorted(files.children(folder, notices), key=os.path.islink):
            if path.name.startswith(".") or not files.is_dir(path):
                continue
            if (real := os.path.realpath(path)) in seen:
                continue
            seen.add(real)
            if RUN_NAME.fullmatch(path.name):
                runs.append(path)
            elif _NOT_A_RUN.fullmatch(path.name) or depth == MAX_CELL_DEPTH:
                skipped.append(path)
            else:
                visit(path, depth + 1)

    visit(root / "runs", 0)
    return sorted(runs, key=files.natural_key), skipped


def as_factors(config: object) -> dict[str, str]:
    """A run's configuration as factor levels; empty if it is not a mapping."""
    if not isinstance(config, dict):
        return {}
    return {
        name: str(nested.masked(name, level)).strip()
        for name, level in sorted(config.items())
        if level is not None
    }


def without_padding(factors: Mapping[str, str]) -> dict[str, str]:
    return {name: level for name, level in factors.items() if level != "unknown"}


def factors_in_names(
    cells: Iterable[str], known: Collection[str], notices: list[Notice]
) -> dict[str, dict[str, str]]:
    """Each cell's `factor=level` pairs, which are joined by `_` though both sides may hold one.

    So `a=x_y_b=z` may set `y_b` or `b`. A name that the experiment records elsewhere settles it.
    """
    pieces = {cell: _pieces(cell) for cell in cells if "=" in cell}
    following: dict[str, set[str]] = {}
    for parts in pieces.values():
        for before, joint in pairwise(parts[:-1]):
            following.setdefault(before.rpartition("_")[2], set()).add(joint)
    endings = {name: _shared_ending(joints) for name, joints in following.items()}
    parsed, guessed = {}, set()
    for cell, parts in pieces.items():
        names, levels = [parts[0]], []
        for before, joint in pairwise(parts[:-1]):
            options = [joint[at + 1 :] for at in range(len(joint)) if joint[at] == "_"]
            name = next((option for option in options if option in known), None)
            if name is None:
                name = _likeliest(options, names[-1], endings[before.rpartition("_")[2]])
                guessed |= {name} if len(options) > 1 else set()
            names.append(name)
            levels.append(joint[: -len(name) - 1])
        parsed[cell] = as_factors(dict(zip(names, [*levels, parts[-1]], strict=True)))
    if guessed:
        notices.append(
            Notice(
                "guessed_factors",
                "Some cell names can be split at more than one `_`, and no other file names their "
                f"factors. They were read as having {listed(sorted(guessed))}. If that is wrong, "
                "add a _meta.json with run_config to one run.",
            )
        )
    return parsed


def _pieces(cell: str) -> list[str]:
    """The name split at each `=` that follows a factor's name; any other is part of a level."""
    first, *rest = cell.split("=")
    pieces = [first]
    for piece in rest:
        if len(pieces) > 1 and "_" not in pieces[-1]:
            pieces[-1] += f"={piece}"
        else:
            pieces.append(piece)
    return pieces


def _shared_ending(joints: set[str]) -> str:
    ending = os.path.commonprefix([joint[::-1] for joint in joints])[::-1]  # noqa: RUF071
    return ending if len(joints) > 1 else ""


def _likeliest(options: list[str], previous: str, ending: str) -> str:
    """The longest ending that differing cells share and that keeps retort's alphabetical order."""
    shared = (option for option in options if option > previous and ending.endswith(f"_{option}"))
    return next(shared, options[-1])
