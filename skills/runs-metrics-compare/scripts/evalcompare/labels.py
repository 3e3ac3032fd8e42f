"""Column labels."""

import re
from collections.abc import Sequence

from common.problems import InputError, counted, listed
from evalcompare.model import Run

_DATE = re.compile(r"(?<!\d)20\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?=\D|$|\d{6}\b)")
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d")
_SHORT = 24


def choose(runs: Sequence[Run], given: str | None) -> list[str]:
    if given is None:
        return _defaults(runs)
    labels = [label.strip() for label in given.split(",")]
    if len(labels) != len(runs):
        raise InputError(
            f"--labels gives {counted(len(labels), 'label')} for {counted(len(runs), 'run')} "
            f"({listed(run.name for run in runs)}). Give one a run, separated by commas."
        )
    if not all(labels) or len(set(labels)) < len(labels):
        raise InputError("--labels has an empty or repeated label. Give each run its own.")
    return labels


def _defaults(runs: Sequence[Run]) -> list[str]:
    """The YYYYMMDD in a run's id; failing that, the first of these that tells the runs apart."""
    names = [run.name for run in runs]
    models = [(run.settings.get("model") or "").rpartition("/")[2] for run in runs]
    folders = [run.path.absolute().parent.name for run in runs]
    short = [each if max(map(len, each)) <= _SHORT else [] for each in (names, _distinctive(names))]
    stamps = [next(iter(_STAMP.findall(name)), "") for name in names]
    choices = [short[0], models, stamps, short[1], folders if len(runs) > 1 else [], names]
    fallback = models if all(models) else names
    others = next((c for c in choices if all(c) and len(set(c)) == len(runs)), fallback)
    labels: list[str] = []
    for name, other in zip(names, others, strict=True):
        label = stem = (_DATE.findall(name) or [other])[-1]
        copy = 1
        while label in labels:
            copy += 1
            label = f"{stem}#{copy}"
        labels.append(label)
    return labels


def _distinctive(names: list[str]) -> list[str]:
    """Long names less the words that they all start with."""
    if len(names) == 1:
        return names
    starts = [match.end() for match in re.finditer(r"[_./](?=.)", names[0])]
    shared = [start for start in starts if len({name[:start] for name in names}) == 1]
    return [name[max(shared, default=0) :] for name in names]
