"""Keeping the values of `.env`, and anything else that looks like a secret, out of quoted text."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from common import files, nested
from common.problems import InputError

# Shorter values, such as `en` or `true`, are everyday words; masking them would garble quotes.
MIN_SECRET_LENGTH = 6

_ENTRY = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"(.*?)"|'(.*?)'|(\S*))""", re.M)


def read_env(folder: Path) -> dict[str, str]:
    with contextlib.suppress(InputError):
        entries = _ENTRY.findall(files.read_text(folder / ".env", 1 << 20))
        return {key: "".join(value) for key, *value in entries}
    return {}


@dataclass(frozen=True)
class Mask:
    values: tuple[str, ...] = ()

    def __call__(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, nested.MASK)
            # A long line is quoted in part, and may be cut inside a value.
            for size in range(len(value) - 1, 2 * MIN_SECRET_LENGTH - 1, -1):
                if text.endswith(value[:size]):
                    text = text[:-size] + nested.MASK
                if text.startswith(value[-size:]):
                    text = nested.MASK + text[size:]
        return nested.masked_text(text)


def mask_around(base: Path, run: Path) -> Mask:
    """CODE_NAME is left alone: it names a folder that paths in the report lead through."""
    values = {
        value
        for folder in {base, run, Path.cwd(), *run.parents[:2]}
        for key, value in read_env(folder).items()
        if key != "CODE_NAME" and len(value) >= MIN_SECRET_LENGTH
    }
    return Mask(tuple(sorted(values, key=lambda value: (-len(value), value))))
