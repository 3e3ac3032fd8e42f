"""The `runverdict` command."""

import argparse
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import NoReturn

from runverdict import bundle, install

DEMO_ARMS = ("baseline", "wider")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "runverdict", description="Is this result real?", allow_abbrev=False
    )
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    for skill in bundle.SKILLS:
        commands.add_parser(skill, help=f"run {bundle.script_of(skill).name}; add --help for more")
    commands.add_parser("demo", help="run runs-diff on the example runs, with any of its flags")
    add = commands.add_parser("install", help="copy the skills in for an agent").add_argument
    add("project", nargs="?", type=Path, metavar="PROJECT", help="default: the current folder")
    add("--agent", choices=install.SKILL_FOLDERS, default="claude", help="default: claude")
    add("--user", action="store_true", help="install for every project, in your home folder")
    add("--skill", choices=bundle.SKILLS, action="append", help="only this one; may be repeated")
    add("--force", action="store_true", help="replace files that you have edited")
    return top


def main(argv: list[str]) -> int:
    if argv and argv[0] in bundle.SKILLS:
        return _start(argv[0], argv[1:])
    if argv[:1] == ["demo"]:
        arms = [_shortest(bundle.EXAMPLE_RUNS / arm) for arm in DEMO_ARMS]
        return _start("runs-diff", [*arms, *argv[1:]])
    known = parser()
    arguments = known.parse_args(argv)
    if arguments.version:
        print(f"runverdict {metadata.version('runverdict')}")
        return 0
    if arguments.command is None:
        known.print_help(sys.stderr)
        return 2
    if arguments.user and arguments.project:
        known.error("give a PROJECT or --user, not both")
    home = Path.home() if arguments.user else arguments.project or Path()
    skills = list(dict.fromkeys(arguments.skill or bundle.SKILLS))
    return install.install(home, arguments.agent, skills, force=arguments.force)


def _shortest(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _start(skill: str, arguments: list[str]) -> int:
    """Become the script, so that signals and exit codes are its own. Windows has no such exec."""
    command = [sys.executable, str(bundle.script_of(skill)), *arguments]
    if os.name == "posix":
        os.execv(command[0], command)
    return subprocess.call(command)


def entry() -> NoReturn:
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
