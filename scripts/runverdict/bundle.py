"""Where the skills and the example runs are: inside the installed package, or in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE if (_PACKAGE / "skills").is_dir() else _PACKAGE.parents[1]
EXAMPLE_RUNS = ROOT / "assets" / "training"
SKILLS = {page.parent.name: page.parent for page in sorted(ROOT.glob("skills/*/SKILL.md"))}


def script_of(skill: str) -> Path:
    (script,) = (SKILLS[skill] / "scripts").glob("*.py")
    return script
