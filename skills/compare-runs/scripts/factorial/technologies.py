"""The technologies that a Shape line or a dependency manifest names.

The vocabulary is assets/technologies.json; references/rubric.md says how to extend it.
"""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from common import jsonl
from factorial.model import Stack

VOCABULARY = Path(__file__).resolve().parents[2] / "assets" / "technologies.json"
NO_FRAMEWORK = "standard library"

_DENIED_BEFORE = re.compile(
    r"\b(?:no|not|non|without|instead of|rather than|unlike|neither|nor)"
    r"(?: (?:an?|the|any|use|using|external|official|real|\S+ or))*[ -](?:\S+/)?$"
)
_DENIED_AFTER = re.compile(r"[ -](?:free|less|like|style|missing|absent|unused|(?:is )?not used)\b")
_NOT_DEPENDENCIES = re.compile(
    r"(?:^|\s)(?:#|//|;).*|^[ \t]*(?:(?:name|description|keywords|readme)\b|test[A-Z]).*"
    r"|<(description|name)>[^<]*|:description\s+\"[^\"]*\""
    r"|<!--(?:(?!<!--)[\s\S]){0,2000}?-->"
    r"|^\[dev-dependencies\](?:\n(?!\[).*)*",
    re.M,
)


@dataclass(frozen=True)
class Vocabulary:
    roles: Mapping[str, str]
    # Named beside another technology of its role, a weak one is only what that is built on.
    weak: frozenset[str]
    manifest_name: re.Pattern[str]
    # For "prose" and for "package" lists: the pattern of every spelling, and what each means.
    spellings: Mapping[str, tuple[re.Pattern[str], Mapping[str, list[str]]]]


@cache
def vocabulary() -> Vocabulary:
    data = jsonl.read_json(VOCABULARY)
    roles: dict[str, str] = {}
    meanings: dict[str, dict[str, list[str]]] = {"prose": {}, "package": {}}
    whole_names: set[str] = set()  # `mcp` is a package, but not as a part of `soccer-mcp`.
    for role, technologies in data["technologies"].items():
        for name, aliases in technologies.items():
            roles[name] = role
            for alias in aliases:
                only, _, rest = alias.partition(":")
                word = _folded(rest if only in meanings else alias).replace("-", " ")
                whole_names |= {word} if only == "package" else set()
                for kind in [only] if only in meanings else meanings:
                    meanings[kind].setdefault(word, []).append(name)
    spellings = {}
    for kind, meaning in meanings.items():
        longest_first = "|".join(
            rf"(?<![./-]){re.escape(word)}(?![/-])"
            if word in whole_names
            else "[ -]".join(map(re.escape, word.split()))
            for word in sorted(meaning, key=len, reverse=True)
        )
        spellings[kind] = (re.compile(rf"\b(?:{longest_first})\b"), meaning)
    manifests = re.compile("|".join(map(fnmatch.translate, data["manifests"])))
    return Vocabulary(roles, frozenset(data["weak"]), manifests, spellings)


def _folded(text: str) -> str:
    return " ".join(re.sub(r"[_‑-]+", "-", re.sub(r"[`*]", "", text.lower())).split())


def named_in(text: str, kind: str = "prose") -> set[str]:
    """The technologies that a text says are used; `no pandas` does not name pandas."""
    pattern, meanings = vocabulary().spellings[kind]
    folded = _folded(text)
    return {
        name
        for match in pattern.finditer(folded)
        if not _DENIED_BEFORE.search(folded[max(match.start() - 60, 0) : match.start()])
        and not _DENIED_AFTER.match(folded, match.end())
        for name in meanings[match[0].replace("-", " ")]
    }


def stack(shape: str | None, manifests: Mapping[str, str], dependencies: str) -> Stack:
    """A run's technologies. `dependencies`, the evaluator's list, stands in for the other two."""
    named = named_in(shape or "")
    for path, text in manifests.items():
        named |= named_in(_declared(path.rpartition("/")[2], text), "package")
    listed = named_in(dependencies, "package")
    sources = (*(["Shape line"] if shape else []), *manifests)
    if not sources and listed:
        named, sources = listed, ("dependencies listed in evaluation.md",)
    if any(path.endswith("go.mod") and _is_all_known(text) for path, text in manifests.items()):
        named.add(NO_FRAMEWORK)
    return Stack(shape, frozenset(named), frozenset(listed), sources)


def _declared(name: str, text: str) -> str:
    """The part of a manifest that names what the program itself depends on."""
    if name.endswith(".json"):
        try:
            data = jsonl.loads(text.encode())
        except ValueError:
            return ""
        sections = ("dependencies", "require", "imports") if isinstance(data, dict) else ()
        return ", ".join(
            key for part in sections if isinstance(data.get(part), dict) for key in data[part]
        )
    if name == "go.mod":
        return ", ".join(_go_modules(text))
    return _NOT_DEPENDENCIES.sub("", text).replace("\n", ", ")


def _go_modules(text: str) -> list[str]:
    """Direct requirements. A go.mod that was never tidied marks every one as indirect."""
    required = re.findall(r"^[ \t]*(?:require[ \t]+)?(\S+)[ \t]+v\d(.*)", text, re.M)
    direct = [module for module, rest in required if "indirect" not in rest]
    return direct or [module for module, _ in required]


def _is_all_known(go_mod: str) -> bool:
    """Go cannot use what go.mod omits, so with no unknown module there is no hidden framework."""
    helpers = ("golang.org/x/", "github.com/stretchr/", "github.com/google/uuid")
    return all(
        module.startswith(helpers) or named_in(module, "package") for module in _go_modules(go_mod)
    )
