"""Reading the folders that the user named, whichever kind of sweep they hold."""

import os
from collections.abc import Sequence
from pathlib import Path

from common import files
from common.problems import InputError, Notice
from sweeps import events
from sweeps.model import Sweep


def load(folders: Sequence[Path]) -> list[Sweep]:
    sweeps = [_load(folder) for folder in folders]
    if all(sweep.kind == "events" for sweep in sweeps):
        return sweeps
    from sweeps import trained

    return trained.aligned(sweeps)


def _load(folder: Path) -> Sweep:
    if not files.is_dir(folder):
        cause = "is not a folder" if os.path.lexists(folder) else "no such folder"
        raise InputError(f"{folder}: {cause}. Give the folder that holds the sweep's runs.")
    notices: list[Notice] = []
    if found := events.find(folder, notices):
        return events.read(folder, found, notices)
    # The training readers take a while to import, and sweeps of events never need them.
    from sweeps import trained

    return trained.read(folder)
