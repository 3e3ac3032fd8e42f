"""One look for every figure. matplotlib loads only when one is drawn."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common import files, markdown
from common.problems import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"

# Dates are left out so that the same input gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_CJK_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei", "SimHei")
_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "svg.hashsalt": "runverdict",
    "text.parse_math": False,  # A `$` in a run's name is a dollar sign.
    "text.usetex": False,
}


def check_path(path: Path) -> str:
    """The image format that a path asks for. Call it early, to fail before any long work."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise InputError(f"{path}: not an image name. End it in .png, .svg or .pdf.")
    return kind


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """A figure, in inches, that is written to `path` when the block ends."""
    kind = check_path(path)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib
    from matplotlib import font_manager
    from matplotlib.figure import Figure

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]
    style: dict[Any, Any] = {**_STYLE, "font.family": fonts}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A missing glyph is no reason to clutter stderr.
        drawing = Figure(figsize=(width, height), layout="constrained")
        yield drawing
        image = io.BytesIO()
        drawing.savefig(image, format=kind, dpi=130, metadata=_METADATA[kind])
    files.write_atomic(path, image.getvalue())


def label(value: object, limit: int = 48) -> str:
    """A run's words as a title or legend entry. Legends would drop one that starts with `_`."""
    line = markdown.one_line(value, limit).encode(errors="replace").decode()
    return f" {line}" if line.startswith("_") else line


def log_scale(axes: Any) -> None:
    """A logarithmic y axis with plain tick labels; the default ones need math text."""
    from matplotlib import ticker

    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
