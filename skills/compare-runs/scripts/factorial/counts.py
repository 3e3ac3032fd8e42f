"""Counts in the Requirements and Tests lines, which models word as they please.

A count is taken only where the wording leaves one reading. Anything else is unknown.
"""

import re

from factorial.model import Requirements, Tally

# Real lines are a few hundred characters. The limit bounds the patterns' backtracking.
MAX_LINE = 2000

_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_REMARK = re.compile(r";|—|\s(?:–|--?)\s|→|⇒|\.\s")
_INTEGER = r"(?<![\w.])(\d{1,6})(?![\w%+]|\.\d)"
# A count opens a clause. That excludes `JUnit 5 tests`, `at least 3`, `15-18` and `12 + 5`.
_OPENS = r"(?:^|(?<=[,;:(\[|·—])|(?<=[^<>]=)|(?<=\D/)|(?<=[a-z)] [-–])|\b(?:all|ran|only|with)\b) ?"
_COUNT = rf"{_OPENS}(?:~ ?)?{_INTEGER}"
_KIND = (
    r"(?:(?:unit|integration|acceptance|api|e2e|bdd|top-level|total|effective|passing"
    r"|pytest|jest|vitest|mocha|[jxne]unit|exunit|go) )*"
)
_NOUN = (
    r"(?:(?:@?test\*?|it) (?:functions?|funcs?|fns?|methods?|cases?|blocks?)|tests?|deftests?"
    r"|specs?|examples?|scenarios?|cases?)"
)
_TESTS = rf" {_KIND}(?:{_NOUN} )?"
_PASS = r"pass(?:ed|ing|es)?\b(?! (?:test )?(?:assert|check|suite|file|package|rate))"
_FAIL = r"fail(?:ed|ing|ures?|s)?\b(?! (?:assert|check|suite|file|package))"

_PASSED = re.compile(rf"{_COUNT}(?:(?:/| of | out of )(\d{{1,6}}))?{_TESTS}{_PASS}")
_ANY_PASSED = re.compile(rf"{_INTEGER}{_TESTS}{_PASS}")
_FAILED = re.compile(rf"(?:{_COUNT}|\band (\d{{1,6}})){_TESTS}{_FAIL}")
_SKIPPED = re.compile(rf"{_COUNT}{_TESTS}(?:(?:conditionally )?skipped|ignored|skips?)\b")
# Skips that depend on the environment, and the words that say that they did not happen.
_GUARDS = re.compile(r"(\d{1,6}) conditional (?:[a-z]+[ -])?(?:skip|guard)s?\b")
_DORMANT = re.compile(
    r"\b(?:skip|guard)s?\b[^/\d]{0,40}?(?:(?:do|does|did) ?(?:not|n't)|\bnot) (?:fire|trigger)"
)
# The same tests counted again in a smaller unit, which is no rival to the count of functions.
_FINER = re.compile(
    r" ?(?:\+ ?)?~?\d+ (?:(?:table-driven )?sub-?(?:tests|cases)|parametri[sz]ed cases"
    r"|(?:cases|effective) (?:with|after|incl\w*\.?) (?:parametri[sz]ation|sub-?tests))"
)
_TOTAL = re.compile(
    rf"{_COUNT} {_KIND}(?:{_NOUN}|collected|total)"
    r"(?= ?(?:$|[,;/()—.:+-])"
    r"| (?:in|across|all|and|total|collected|defined|present|executed|ran|run)\b)"
)
# What the runner itself counts, where the evaluator gives it exactly.
_EXPANDED = re.compile(r"[(,;] ?(\d{1,6}) effective (?:with|after) parametri[sz]ation")
_OPENING_TOTAL = re.compile(
    rf"(\d{{1,6}}) {_KIND}(?:{_NOUN}|collected|total|defined|present) ?(?:$|[,;/(—])"
)
_EFFECTIVE = re.compile(rf"{_COUNT} effective")
_OF_SOMETHING_ELSE = re.compile(rf"{_INTEGER} (?!effective|defined|present|executed|ran\b)[a-z]")
_TEMPLATE = re.compile(
    r"(?:(?:harness|scorer) ?[=:] ?)?(?:~ ?)?\d+ passed ?[/,] ?(?:~ ?)?\d+ failed"
)
_RAN = r"(?:(?:executed|ran) and )?"
_SUITE_PASSED = re.compile(rf"\bbuild ?(?:\+|&|and) ?tests? {_RAN}(?:{_PASS}|succeeded\b)")
_ALL_PASS = re.compile(
    rf"^(?:tests )?{_RAN}{_PASS}|{_SUITE_PASSED.pattern}"
    rf"|[(,;/—⇒→] ?(?:tests )?{_RAN}{_PASS}(?= ?(?:$|[(),;/—.])| (?:per|from|with)\b)"
    rf"|(?<!almost )(?<!nearly )\b(?:all|both) (?:tests )?(?:{_PASS}|green\b)"
)
# Numbers that cannot be a rival count of tests. Any other number on the line might be one.
_NO_RIVAL = re.compile(
    r"\d+ (?:(?:test|source) )?(?:assert|file|suite|class|module|package|namespace|warning|line)"
    r"|\d+ (?:conditional(?:ly)? )?(?:skip|ignor)|\.\w+:\d+"
)
_SKIPPING = re.compile(r"skip|ignor|pending|disabl")
_NO_SKIPS = re.compile(r"\b(?:0|no|zero|none) (?:tests? |active )?(?:skip|ignor|pending|disabl)\w*")
_NO_FAILURES = re.compile(r"\b(?:0|no|zero|none) (?:tests? )?(?:fail|error)\w*")
_TROUBLE = re.compile(r"fail|error|crash|panic|time[sd]? ?out|except|\bbut\b|\b0 effective")
_HEARSAY = re.compile(
    r"claim|readme|suggest|would|should|expect|likely|presum|assum|probabl|unknown|unavailable"
    r"|unverif|cannot|can't|could ?n|unable|never|\bnot all|previous|prior|requir"
    r"|\bif\b|\?|none ran|\bn/a\b"
    r"|(?:not|n't) (?:be )?(?:run|execut|verif|pass|compil|build|collect|discover)"
)
_LABELLED = re.compile(
    r"(?<!\d )\b(?:tests )?(passed|failed|failures|errors|skipped|run|total) ?[:=] ?(\d{1,6})"
    r"(?= ?(?:$|[,;/|)(—]|(?:passed|failed|failures|errors|skipped|total) ?[:=]))"
)


def _plain(line: str) -> str:
    """Lower case, without emphasis, thousands separators or scores such as `test_coverage=1`."""
    text = re.sub(r"\*\*|[`✓✔✅✗✘❌⚠\ufe0f]", "", line[:MAX_LINE].lower())
    text = " ".join(text.split())
    text = re.sub(r"#\[(?:tokio::)?test\]", "test", text).replace("it()", "it")
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    text = re.sub(r"(?<=\d) ?/ ?(?=\d)", "/", text)
    text = re.sub(r"≈|\b(?:about|approx\.?|approximately|roughly) (?=\d)", "~", text)
    return re.sub(r"\b(?:\w+_\w+|coverage) ?[=:] ?\d+(?:\.\d+)?%?(?!\d|/\d)", "score", text)


def _statement(text: str) -> str:
    """What a line asserts, before its asides and closing remarks."""
    for _ in range(2):
        text = _ASIDE.sub("", text)
    return " ".join(_REMARK.split(text)[0].split())


def _numbers(pattern: re.Pattern[str], text: str) -> set[int]:
    return {int(next(filter(None, match.groups()))) for match in pattern.finditer(text)}


def _only(numbers: set[int]) -> int | None:
    return next(iter(numbers)) if len(numbers) == 1 else None


def says_suite_passed(line: str) -> bool:
    """Whether a Status or Build line says outright that the tests passed."""
    clauses = re.split("[;—]", _plain(line))
    return any(_SUITE_PASSED.search(each) and not _is_qualified(each) for each in clauses)


def _is_qualified(text: str) -> bool:
    return bool(_HEARSAY.search(text) or _TROUBLE.search(_NO_FAILURES.sub("", text)))


def opening_total(line: str) -> int | None:
    """The 31 of `31 tests, 0 skipped`, which says how many there are and not how they fared."""
    total = _OPENING_TOTAL.match(_plain(line))
    return int(total[1]) if total else None


def tests(line: str, *, suite_passed: bool = False) -> Tally | None:
    """The counts on a Tests line, or None unless it says how many tests passed.

    `suite_passed` is for an evaluation that gives the outcome on another line.
    """
    text = _LABELLED.sub(
        lambda match: f"{match[2]} {match[1].replace('run', 'total')},", _plain(line)
    ).replace("_", " ")
    statement = _statement(text)
    scope = statement if _ANY_PASSED.search(statement) else text
    skipped = _only(_numbers(_SKIPPED, statement) or _numbers(_SKIPPED, scope))
    if not _ANY_PASSED.search(scope):
        return _all_that_ran(text, skipped, suite_passed=suite_passed)
    failed = _only(_numbers(_FAILED, scope))
    stated = _PASSED.search(scope)
    if stated is None or _is_doubtful(stated, scope, text):
        return None
    if failed is None and (stated[1] == stated[2] or stated[0].startswith("all")):
        failed = None if _TROUBLE.search(_NO_FAILURES.sub("", text)) else 0
    return Tally(int(stated[1]), failed, skipped, _is_approximate(scope))


def _is_approximate(text: str) -> bool:
    return bool(re.search(r"~ ?\d+ (?![^,/;]*(?:%|assert|line|sec))", text))


def _is_doubtful(stated: re.Match[str], scope: str, text: str) -> bool:
    """Whether `N passed` may count assertions, one suite of several, or somebody's claim."""
    passed = int(stated[1])
    if stated[2] and passed > int(stated[2]):
        return True
    as_assertions = rf"\b{passed} (?:total |passing )?assert|\(assert|assertions?: {passed}\b"
    if passed and re.search(as_assertions, text) and passed not in _numbers(_TOTAL, text):
        return True
    if len(_ANY_PASSED.findall(scope)) > 1:
        return True
    if _TEMPLATE.match(scope):
        return False
    before = scope[: stated.start()]
    # In `12 unit, 5 integration tests passed` the verb belongs to both counts.
    listed = re.search(r"\d (?:unit|integration|acceptance|e2e|api)\b[^/;]*$", before)
    summed = re.search(r"\+ ?\d", scope)
    hearsay = _HEARSAY.search(scope) or before.endswith("not ")
    return bool(listed or summed or hearsay) or len(_ANY_PASSED.findall(text)) > 1


def _all_that_ran(text: str, skipped: int | None, *, suite_passed: bool) -> Tally | None:
    """The tally of a line that gives one number of tests, and says that none of them failed."""
    none_failed = _numbers(_FAILED, _ASIDE.sub("", text)) == {0}
    if not (suite_passed or none_failed or _ALL_PASS.search(text)) or _is_qualified(text):
        return None
    if expanded := _only(_numbers(_EXPANDED, text)):
        return Tally(expanded, 0, skipped)
    text, finer = _FINER.subn("", text)
    guards = _only(_numbers(_GUARDS, text))
    is_dormant = bool(guards and not skipped and _DORMANT.search(text))
    if is_dormant:
        # Every test ran, so a rough effective count that leaves the guarded ones out is no rival.
        text, skipped = re.sub(r"~ ?\d+ effective", "", _GUARDS.sub("", text)), 0
    effective, totals = _numbers(_EFFECTIVE, text), _numbers(_TOTAL, text)
    # In `33 assertions passed (33 effective)` even the effective count is not of tests.
    if (effective - totals) & _numbers(_OF_SOMETHING_ELSE, text):
        return None
    stated = totals | effective
    if not stated or re.search(r"\b(?:each|per)\b(?! db| retort| score)", text):
        return None
    if not effective and not is_dormant and _SKIPPING.search(_NO_SKIPS.sub("", text)):
        return None
    # A breakdown in brackets is no rival once the effective count confirms the total.
    rivals = re.findall(_INTEGER, _NO_RIVAL.sub("", _statement(text) if effective else text))
    candidates = stated | set(map(int, rivals)) - {0}
    # In `32 tests, 1 skipped, 31 effective` the skips account for the two numbers.
    left_out, ran = guards if skipped is None else skipped, _only(effective)
    if left_out and ran and candidates == {ran, ran + left_out}:
        candidates, skipped = {ran}, left_out
    passed = _only(candidates)
    approximate = bool(finer) or _is_approximate(text)
    return None if passed is None else Tally(passed, 0, skipped, approximate)


_MET = r"(?:fully )?(?:implemented|met|satisfied|pass(?:ed|ing)?|complete[d]?|fulfilled|covered)\b"
_UNMET = r"(?:partial(?:ly)?|missing|cannot[- ]verify|unverifi\w+|unmet|not (?:implemented|met))"
_QUALIFIER = r"(?:(?:pinned|spec|task|functional|core|requirements?|reqs|are) )*"
_FRACTION = re.compile(
    rf"{_COUNT}(?:/| of | out of )(\d{{1,6}})(?: {_QUALIFIER}{_MET}| ?{_QUALIFIER}(?:requirements)?"
    r" ?(?:$|,))"
)
_IMPLEMENTED = re.compile(rf"{_COUNT} {_QUALIFIER}{_MET}")
_OTHERS = re.compile(rf"{_COUNT} {_UNMET}")
_STATED_TOTAL = re.compile(rf"\bof {_INTEGER}|{_INTEGER} total|total:? {_INTEGER}")


def requirements(line: str) -> Requirements | None:
    """The implemented and total counts on a Requirements line."""
    text = _plain(line)
    statement = _statement(text)
    counts: tuple[int, int | None]
    if fraction := _FRACTION.search(statement):
        stated, counts = fraction, (int(fraction[1]), int(fraction[2]))
    elif implemented := _IMPLEMENTED.search(statement):
        stated, counts = implemented, (int(implemented[1]), _total(implemented, statement, text))
    else:
        return None
    passed, total = counts
    before = statement[: stated.start()]
    if "~" in stated[0] or _HEARSAY.search(before) or re.search(_UNMET + ": ?$|prompt", before):
        return None
    return Requirements(passed, total) if total and passed <= total else None


def _total(implemented: re.Match[str], statement: str, text: str) -> int | None:
    """The total of `all 12 met`, `11 implemented of 12` or `11 implemented, 1 missing`."""
    if implemented[0].startswith("all"):
        return int(implemented[1])
    if stated := _numbers(_STATED_TOTAL, text):
        return _only(stated)
    others = [int(match[1]) for match in _OTHERS.finditer(statement)]
    is_complete = "missing" in statement and len(re.findall(r"\d+", statement)) == len(others) + 1
    return int(implemented[1]) + sum(others) if others and is_complete else None
