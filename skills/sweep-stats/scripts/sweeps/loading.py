"""Reading the folders that the user named, whichever kind of sweep they hold.

`trained` is imported late: a sweep of event logs should not wait for its readers to load.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from common import files
from common.problems import InputError, Notice
from sweeps import eventfile, events
from sweeps.model import Sweep


def load(folders: Sequence[Path]) -> list[Sweep]:
    logged = [_event_sweep(folder) for folder in folders]
    if all(logged):
        return list(filter(None, logged))
    from sweeps import trained

    pairs = zip(logged, folders, strict=True)
    return trained.aligned([sweep or trained.read(folder) for sweep, folder in pairs])


def _event_sweep(folder: Path) -> Sweep | None:
    if not files.is_dir(folder):
        cause = "is not a folder" if os.path.lexists(folder) else "no such folder"
        raise InputError(f"{folder}: {cause}. Give the folder that holds the sweep's runs.")
    notices: list[Notice] = []
    found = events.find(folder, notices)
    try:
        return events.read(folder, found, notices) if found else None
    except events.NoFootersError:
        from sweeps import trained

        # A trainer may keep an unrelated events.jsonl beside its metrics.
        has_header = any(eventfile.read_header(path) for path in found.values() if path)
        if has_header or not trained.holds_runs(folder):
            raise
        return None
