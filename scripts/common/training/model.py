"""What the readers produce."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.problems import Notice

Floats = NDArray[np.float64]
Lines = NDArray[np.int32]
# Picks the metrics to keep in memory, by name.
Keep = Callable[[str], bool]


def keep_all(_name: str) -> bool:
    return True


@dataclass(frozen=True)
class Restart:
    """The step went back from `from_step` to `to_step`, at `line` of a text source."""

    from_step: float
    to_step: float
    line: int | None


@dataclass(frozen=True, eq=False)
class Series:
    """One metric of one run, never empty, in logged order. Values may be NaN or infinite.

    `axis` names what `steps` counts, as the source has it ("step", "epoch", ...), or is "record"
    when the source has no usable counter and steps are 1, 2, 3, ... Steps never decrease.
    `lines` holds each point's line in a text source. `unit` is "s" for durations, which are
    converted to seconds, "%" for values printed with a percent sign, else "".
    """

    name: str
    steps: Floats
    values: Floats
    source: Path
    axis: str
    lines: Lines | None = None
    unit: str = ""
    restarts: tuple[Restart, ...] = ()


@dataclass(frozen=True, eq=False)
class Run:
    """One training run.

    `names` lists every metric found and `series` holds those that were kept. `config` is flat,
    by dotted key, unmasked, and None when the run has no config. `seed` is the recorded one; a
    seed that only the name gives comes from `arms.seeds_of`. `format` is "" without metrics.
    """

    path: Path
    format: str
    names: tuple[str, ...]
    series: Mapping[str, Series]
    config: Mapping[str, Any] | None
    seed: int | str | None
    git_sha: str | None
    notices: tuple[Notice, ...]
