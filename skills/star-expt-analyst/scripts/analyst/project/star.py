"""A STAR project: its tree of plans, its runs, and which edition wrote it."""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from analyst.project import execution, plans, secrets
from analyst.project.plans import Plan
from common import files
from common.problems import InputError

PLANS, RUNS = Path("metds/plans"), "wkdrs"
JULY_LEDGERS, LATER_LEDGERS = Path("metds"), Path("wkdrs/results")

_NOT_RUNS = re.compile(r"reviews|digests|results|release|(?:env|ideas|refs)_.*|\..*")
_LATER_ENV_KEYS = {"STAR_LANG", "INVOLVE", "STAR_REPOSITORY", "STAR_HARNESSES"}


def absolute(path: Path) -> Path:
    """Without following links: `wkdrs` is often one, and its real place is in no project."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def find_root(start: Path) -> Path | None:
    here = absolute(start)
    return next((path for path in (here, *here.parents) if files.is_dir(path / PLANS)), None)


@dataclass(frozen=True, eq=False)
class Project:
    """`broken` holds the error of each unreadable plan, raised only when that plan is needed."""

    root: Path
    plans: Mapping[str, Plan]
    broken: Mapping[str, InputError]
    env: Mapping[str, str] = field(repr=False)

    def plan(self, name: str) -> Plan | None:
        if name in self.broken:
            raise self.broken[name]
        return self.plans.get(name)

    def lineage(self, plan: Plan) -> list[Plan]:
        """The plan and its ancestors, root last."""
        chain = [plan]
        while (parent := self.plan(chain[-1].parent)) and parent not in chain:
            chain.append(parent)
        return chain

    def subtree(self, top: Plan | None) -> list[Plan]:
        below = [plan for plan in self.plans.values() if top is None or top in self.lineage(plan)]
        return sorted(below, key=lambda plan: (plan.prefix, plan.slug))

    def is_leaf(self, plan: Plan) -> bool:
        has_child = any(other.parent == plan.path.name for other in self.plans.values())
        return not has_child and not plan.document.fields("children")

    def is_given_up(self, plan: Plan) -> bool:
        dropped = any(ancestor.document.field("dropped") for ancestor in self.lineage(plan))
        return dropped or plan.document.field("exec_status") in ("abandoned", "skipped")

    def matching(self, name: str) -> list[Plan]:
        """The plans that a slug, prefix or file name stands for."""
        for file_name in (*self.broken, *self.plans):
            prefix, _, slug = file_name.removesuffix("_plan.md").partition("_")
            if name in (file_name, file_name[:-3], f"{prefix}_{slug}"):
                return [plan] if (plan := self.plan(file_name)) else []
        for file_name, error in self.broken.items():
            if name in file_name.removesuffix("_plan.md").split("_", 1):
                raise error
        everything = self.plans.values()
        return [p for p in everything if name in (p.prefix, p.slug, p.document.field("slug"))]

    def run_folders(self) -> list[Path]:
        entries = files.children(self.root / RUNS)
        return [path for path in entries if files.is_dir(path) and is_run_name(path.name)]

    def run_folder(self, name: str) -> Path:
        """Where a run's outputs are: here, or in the git worktree that it was executed in."""
        here = self.root / RUNS / name
        if has_artifacts(here):
            return here
        recorded = execution.read(here).field("worktree")
        trees = [self.root / recorded] if recorded else []
        for link in files.children(self.root / ".git" / "worktrees"):
            with contextlib.suppress(InputError):
                trees.append(Path(files.read_text(link / "gitdir").strip()).parent)
        elsewhere = (absolute(self.root / tree / RUNS / name) for tree in trees)
        return next(filter(has_artifacts, elsewhere), here)

    def plan_of(self, run: Path) -> Plan | None:
        named = Path(execution.read(run).source_plan).name
        if plan := self.plan(named):
            return plan
        listing = [plan for plan in self.plans.values() if run.name in plan.runs]
        for file_name, error in self.broken.items():
            if not listing and run.name.startswith(file_name.removesuffix("_plan.md")):
                raise error
        return listing[0] if listing else self._plan_by_stem(run.name)

    def _plan_by_stem(self, run: str) -> Plan | None:
        stems = [p for p in self.plans.values() if re.match(rf"{re.escape(p.stem)}(?![^\W_])", run)]
        return max(stems, key=lambda plan: len(plan.stem), default=None)

    def siblings(self, run: Path, plan: Plan) -> list[Path]:
        """The plan's other runs: those it lists, and folders that share its stem."""
        names = [f.name for f in self.run_folders() if self._plan_by_stem(f.name) is plan]
        others = (self.run_folder(n) for n in dict.fromkeys(plan.runs + names) if n != run.name)
        return list(filter(has_artifacts, others))

    def is_later_edition(self) -> bool:
        """Where a ledger already stands decides; otherwise any mark of the later edition."""
        for folder, later in ((LATER_LEDGERS, True), (JULY_LEDGERS, False)):
            if any((self.root / folder).glob("results*.md")):
                return later
        if files.is_dir(self.root / LATER_LEDGERS) or _LATER_ENV_KEYS & self.env.keys():
            return True
        logs = [folder / execution.LOG for folder in self.run_folders()]
        heads = (files.head(log) for log in logs if os.access(log, os.R_OK) and files.is_file(log))
        return any(re.search(rb"(?m)^(?:code_commit|involve):", head) for head in heads)


def is_run_name(name: str) -> bool:
    return not _NOT_RUNS.fullmatch(name)


def has_artifacts(run: Path) -> bool:
    """Anything besides the executor's two notes."""
    notes = (execution.LOG, execution.PLAN, ".gitkeep", ".DS_Store")
    return files.is_file(run) or any(path.name not in notes for path in files.walk(run))


def load(root: Path) -> Project:
    found: dict[str, Plan] = {}
    broken: dict[str, InputError] = {}
    for path in files.children(root / PLANS):
        if path.name.endswith("_plan.md"):
            try:
                found[path.name] = plans.read(path)
            except InputError as error:
                broken[path.name] = error
    return Project(root, found, broken, secrets.read_env(root))
