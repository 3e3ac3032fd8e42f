"""Runs, plans and STAR projects for the analyst's tests, and a way to call it in-process."""

import contextlib
import io
import json
import re
import shutil
from dataclasses import dataclass

import yaml

from analyst import command
from common.problems import InputError
from support import ROOT, strict_json

SKILL = "star-expt-analyst"
EXAMPLE = ROOT / "assets" / "star-example"
TRACEBACK = (
    'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    main()\n'
)


@dataclass
class Done:
    code: int
    out: str
    error: str = ""


def call(*arguments):
    out = io.StringIO()
    try:
        with contextlib.redirect_stdout(out):
            return Done(command.main(list(map(str, arguments))), out.getvalue())
    except InputError as error:
        return Done(2, out.getvalue(), str(error))


def result(*arguments):
    done = call(*arguments, "--json")
    assert not done.error, done.error
    return strict_json(done.out)


def write(folder, contents):
    """Files by relative path. Anything but text and bytes is saved as JSON."""
    for name, content in contents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def history(**curves):
    """JSON lines with steps from 1, unless `step` is among the curves."""
    rows = [dict(zip(curves, row, strict=True)) for row in zip(*curves.values(), strict=True)]
    return "".join(json.dumps({"step": step, **row}) + "\n" for step, row in enumerate(rows, 1))


def progress(first=1, last=10, total=10):
    return "".join(
        f"epoch {epoch}/{total} loss={2 / epoch:.4f} val_acc={0.9 - 0.4 / epoch:.4f}\n"
        for epoch in range(first, last + 1)
    )


def scored(folder, quote, expect, contents, *, top=None, **keys):
    """The analysis of a run against a plan that holds one sentence."""
    criterion = {"quote": quote, **({"expect": expect} if expect else {}), **keys}
    criteria = yaml.safe_dump({"version": 1, **(top or {}), "criteria": [criterion]})
    write(folder, {"plan.md": f"# Plan\n\n## Criteria\n\n- {quote}\n", "criteria.yaml": criteria})
    run = write(folder / "run", contents)
    return result(run, "--plan", folder / "plan.md", "--criteria", folder / "criteria.yaml")


def example(folder):
    """A copy of the example project; its criteria files are in ../criteria."""
    return shutil.copytree(EXAMPLE, folder / "example") / "project"


def report_in(run):
    return max(run.glob("EXPT_ANALYSIS_*.md"))


def finish(report, prose="Nothing else."):
    text = re.sub(r"(?m)^TODO\(agent\).*$", lambda _: prose, report.read_text(encoding="utf-8"))
    report.write_text(text, encoding="utf-8")
    return report


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
