#!/usr/bin/env python3
"""Set up a virtual environment, then run the demo, the checks and tests, or the benchmarks.

Needs nothing but Python 3.10 or later. Arguments after the command go to pytest or the benchmarks.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = [ROOT / "scripts", *sorted(ROOT.glob("skills/*/scripts"))]


def call(*command: object, **variables: str) -> None:
    code = subprocess.call(list(map(str, command)), cwd=ROOT, env={**os.environ, **variables})
    if code:
        sys.exit(code)


def environment(extra: str, folder: str = ".venv") -> Path:
    """The environment's Python, installed into again whenever pyproject.toml has changed."""
    home = ROOT / folder
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = home / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not python.exists() or not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {folder} ...", file=sys.stderr)
        venv.create(home, with_pip=True, symlinks=os.name != "nt")
        call(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", f"-e.[{extra}]")
        stamp.write_text(wanted)
    return python


def demo(arguments: list[str]) -> None:
    call(environment("fast"), "-m", "runverdict", "demo", *arguments)


def check(_arguments: list[str]) -> None:
    python = environment("test")
    call(python, "scripts/vendor.py", "--check")
    call(python, "-m", "ruff", "check")
    call(python, "-m", "ruff", "format", "--check")
    # By name, with the source first on the path, so that no generated copy stands in for it.
    names = {
        f"-p{path.parent.name}" if path.name == "__init__.py" else f"-m{path.stem}"
        for folder in SOURCE_FOLDERS
        for path in [*folder.glob("*/__init__.py"), *folder.glob("*.py")]
    }
    search_path = os.pathsep.join(map(str, SOURCE_FOLDERS))
    call(python, "-m", "mypy", *sorted(n for n in names if n[1] == "p"), MYPYPATH=search_path)
    call(python, "-m", "mypy", *sorted(n for n in names if n[1] == "m"), MYPYPATH=search_path)
    call(python, "-m", "mypy", *sorted(ROOT.glob("assets/**/*.py")))


def test(arguments: list[str]) -> None:
    check([])
    call(environment("test"), "-m", "pytest", "-q", "-n", "auto", *arguments)


def writers(arguments: list[str]) -> None:
    python = environment("writers", ".venv-writers")
    call(python, "-m", "pytest", "-q", "tests/writers/test_real_writers.py", *arguments)


def bench(arguments: list[str]) -> None:
    search_path = os.pathsep.join(map(str, SOURCE_FOLDERS))
    call(environment("bench"), "-m", "bench", *arguments, PYTHONPATH=search_path)


COMMANDS = {command.__name__: command for command in (demo, test, check, writers, bench)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    parsed = parser.parse_args()
    COMMANDS[parsed.command](parsed.arguments)
