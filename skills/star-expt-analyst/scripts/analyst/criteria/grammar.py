"""The expression language of criteria, parsed by hand. Nothing in an expression is ever run."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from analyst.metrics import selectors
from common.problems import nearest

MAX_LENGTH = 2000
MAX_NESTING = 30

OVER_TRUTHS = ("all", "any", "count", "at_least")
OVER_NUMBERS = ("min", "max", "mean", "median", "std", "sum", "ci_low", "ci_high")
OF_ONE_NUMBER = ("abs", "n", "seeds", "seed_mean")
OF_A_NAME = ("exists", "signals")
OF_A_CURVE = (*selectors.WINDOWED, *selectors.AT_ONE_POINT, "streak")
FUNCTIONS = (*OVER_TRUTHS, *OVER_NUMBERS, *OF_ONE_NUMBER, *OF_A_NAME, *OF_A_CURVE)
MIRRORED = {"<": ">", "<=": ">=", "=": "=", "!=": "!=", ">=": "<=", ">": "<"}

_SPELLINGS = {
    "≥": ">=", "≤": "<=", "==": "=", "≠": "!=", "&&": "and", "||": "or", "且": "and", "或": "or",
    "×": "*", "−": "-",
}  # fmt: skip
_UNITS = {"pp": "%", "个百分点": "%", "sec": "s", "x": ""}
_NAME_PART = r"(?:[\w.*@/:\\]|(?<=\S)[-=](?=[\w*])(?=[^\s<>]*#)|(?<=\w)-(?=\w)|#)"
_TOKEN = re.compile(
    r"\s*(?:(?P<sign>>=|<=|==|!=|&&|\|\||[≥≤≠<>=()\[\],+×−]|[且或](?=\s)|-|[*/](?=[\s(]|\d+\b(?!\.\D)))"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)(?:\s?(?P<unit>%|个百分点|pp|ms|sec|s|min|h|x))?"
    r"(?![\w.#@]|/[^\s\d]|/\d+/)"
    r"|`(?P<ticked>[^`]+)`|\"(?P<quoted>[^\"]+)\"|'(?P<single>[^']+)'"
    rf"|(?P<name>{_NAME_PART}+))"
)


class ExpressionError(ValueError):
    pass


@dataclass(frozen=True)
class Node:
    """`kind` is number, name, compare, or the operator or function applied to `parts`.

    A comparison's first part is its subject, and `ops` relate it to each of the others.
    """

    kind: str
    text: str
    parts: tuple["Node", ...] = ()
    value: Fraction = Fraction(0)
    unit: str = ""
    ops: tuple[str, ...] = ()

    @property
    def is_truth(self) -> bool:
        return self.kind in ("compare", "and", "or", "not", "all", "any", "at_least", "exists")

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    start: int
    end: int
    unit: str = ""


def _tokens(source: str) -> Iterator[_Token]:
    position = 0
    while source[position:].strip():
        match = _TOKEN.match(source, position)
        if match is None:
            raise ExpressionError(f"cannot read {source[position:].strip()[:20]!r}")
        start, position = match.end() - len(match[0].lstrip()), match.end()
        word = (match["name"] or "").lower()
        if match["sign"] or word in ("and", "or", "not", "in"):
            yield _Token(_SPELLINGS.get(match["sign"], match["sign"] or word), "", start, position)
        elif match["number"] or word in ("true", "false"):
            unit = _UNITS.get(match["unit"], match["unit"] or "")
            yield _Token(
                "number", match["number"] or str(int(word == "true")), start, position, unit
            )
        elif word in FUNCTIONS and source.startswith("(", position):
            yield _Token("function", word, start, position)
        else:
            # Ultralytics ends its names in `(B)` or `(M)`.
            suffix = re.match(r"\([A-Z]\)", source[position:]) if word else None
            position += suffix.end() if suffix else 0
            name = match["ticked"] or match["quoted"] or match["single"] or source[start:position]
            yield _Token("name", name, start, position)
    yield _Token("end", "", len(source), len(source))


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = list(_tokens(source))
        self.at = 0
        self.depth = 0

    def take(self, *kinds: str) -> _Token | None:
        token = self.tokens[self.at]
        self.at += token.kind in kinds
        return token if token.kind in kinds else None

    def need(self, kind: str) -> None:
        if not self.take(kind):
            raise self.unexpected("the end" if kind == "end" else repr(kind))

    def unexpected(self, wanted: str) -> ExpressionError:
        rest = self.source[self.tokens[self.at].start :][:20]
        return ExpressionError(f"expected {wanted} {f'at {rest!r}' if rest else 'at the end'}")

    def node(self, kind: str, first: int, *parts: Node) -> Node:
        return Node(
            kind, self.source[self.tokens[first].start : self.tokens[self.at - 1].end], parts
        )

    def chain(self, operand: Callable[[], Node], *signs: str) -> Node:
        first, left = self.at, operand()
        for _ in range(MAX_NESTING):
            sign = self.take(*signs)
            if sign is None:
                return left
            right = operand()
            _require(sign.kind in ("and", "or"), left, right)
            left = self.node(sign.kind, first, left, right)
        raise ExpressionError("too many terms; split it into several criteria")

    def nested(self, inner: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ExpressionError("nested too deeply")
        node = inner()
        self.depth -= 1
        return node

    def expression(self) -> Node:
        return self.nested(lambda: self.chain(lambda: self.chain(self.negation, "and"), "or"))

    def negation(self) -> Node:
        first = self.at
        if not self.take("not"):
            return self.comparison()
        operand = self.nested(self.negation)
        _require(True, operand)
        return self.node("not", first, operand)

    def comparison(self) -> Node:
        first, terms, ops = self.at, [self.sum()], []
        if self.take("in"):
            self.need("[")
            low = self.sum()
            self.need(",")
            terms, ops = [*terms, low, self.sum()], [">=", "<="]
            self.need("]")
        else:
            while len(ops) < 2 and (sign := self.take(*MIRRORED)):
                terms, ops = [*terms, self.sum()], [*ops, sign.kind]
            if len(ops) == 2 or (ops and terms[0].kind == "number"):
                terms[:2], ops[0] = terms[1::-1], MIRRORED[ops[0]]
        if not ops:
            return terms[0]
        _require(False, *terms)
        if all(node.kind != "name" for term in terms for node in term.walk()):
            raise ExpressionError("a comparison has to name a metric")
        return replace(self.node("compare", first, *terms), ops=tuple(ops))

    def sum(self) -> Node:
        return self.chain(lambda: self.chain(self.atom, "*", "/"), "+", "-")

    def atom(self) -> Node:
        first = self.at
        if sign := self.take("-", "+"):
            operand = self.nested(self.atom)
            _require(False, operand)
            if sign.kind == "+":
                return operand
            negated = self.node("negative", first, operand)
            is_number = operand.kind == "number"
            return (
                replace(operand, text=negated.text, value=-operand.value) if is_number else negated
            )
        if token := self.take("number"):
            return replace(self.node("number", first), value=Fraction(token.text), unit=token.unit)
        if token := self.take("function"):
            return self.call(token.text, first)
        if token := self.take("name"):
            if self.tokens[self.at].kind == "(":
                near = ", ".join(nearest(token.text, FUNCTIONS, 2))
                raise ExpressionError(
                    f"{token.text} is not a function" + f" (try {near})" * bool(near)
                )
            return Node("name", token.text)
        if self.take("("):
            inner = self.expression()
            self.need(")")
            return inner
        raise self.unexpected("a metric or a number")

    def call(self, name: str, first: int) -> Node:
        self.need("(")
        arguments = [self.expression()]
        while self.take(","):
            arguments.append(self.expression())
        self.need(")")
        _check_call(name, arguments)
        return self.node(name, first, *arguments)


def _require(truth: bool, *nodes: Node) -> None:
    for node in nodes:
        if node.is_truth != truth:
            wanted = "a comparison, as in `val_acc >= 0.82`" if truth else "a number"
            raise ExpressionError(f"{node.text!r} stands where there should be {wanted}")


def _check_call(name: str, arguments: list[Node]) -> None:
    first, rest = arguments[0], arguments[1:]
    if name == "at_least":
        if first.kind != "number" or first.unit or first.value.denominator != 1 or not rest:
            raise ExpressionError("at_least takes a whole number, then comparisons")
        _require(True, *rest)
    elif name in OF_A_CURVE:
        subject = first
        if name == "streak":
            is_simple = first.kind == "compare" and [p.kind for p in first.parts[1:]] == ["number"]
            subject = first.parts[0] if is_simple else Node("", "")
        counts = (1,) if name in selectors.AT_ONE_POINT else (0, 1, 2)
        if (
            subject.kind != "name"
            or len(rest) not in counts
            or any(n.kind != "number" for n in rest)
        ):
            example = {"streak": "usage < 15%, 50"}.get(
                name, "loss, 4" if counts == (1,) else "loss"
            )
            raise ExpressionError(f"{name} takes a metric and steps, as in {name}({example})")
    elif name in (*OF_A_NAME, *OF_ONE_NUMBER) and (
        rest or (name in OF_A_NAME and first.kind != "name")
    ):
        raise ExpressionError(f"{name} takes one {'name' if name in OF_A_NAME else 'number'}")
    else:
        _require(name in OVER_TRUTHS, *arguments)


def parse(text: str) -> Node:
    # Full-width forms only: NFKC would also turn the name `R²` into `R2`.
    source = "".join(
        unicodedata.normalize("NFKC", c) if "！" <= c <= "～" else c for c in " ".join(text.split())
    )
    if len(source) > MAX_LENGTH:
        raise ExpressionError(f"longer than {MAX_LENGTH:,} characters")
    parser = _Parser(source)
    node = parser.expression()
    parser.need("end")
    _require(True, node)
    return node
