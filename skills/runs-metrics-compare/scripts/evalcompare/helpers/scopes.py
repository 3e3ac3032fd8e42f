"""The names that a script declares, and the stretch of tokens where each one holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evalcompare.helpers.tokens import OPENERS, Tokens, ends_value, is_name

CONTROL_WORDS = frozenset(["if", "for", "while", "switch", "with"])


@dataclass
class Variable:
    """`kind` is what it holds so far, where that is known."""

    name: str
    first: int
    last: int
    kind: str | None = None


class Scopes:
    """Look names up in reading order."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        # Variables by the token that declares them.
        self.declared: dict[int, Variable] = {}
        # A function's first token -> its last.
        self.functions: dict[int, int] = {}
        # Methods of the script's own objects and classes.
        self.methods: set[str] = set()
        for index, text in enumerate(tokens.texts[:-1]):
            if text in ("const", "let", "var", "import"):
                self._declaration(index)
            elif text == "=>":
                self._arrow(index)
            elif text == "(":
                self._function(index)
        self._waiting: dict[str, list[Variable]] = defaultdict(list)
        self._open: dict[str, list[Variable]] = defaultdict(list)
        for variable in sorted(self.declared.values(), key=lambda each: -each.first):
            self._waiting[variable.name].append(variable)

    def find(self, name: str, index: int) -> Variable | None:
        if name not in self._waiting:
            return None
        waiting, opened = self._waiting[name], self._open[name]
        while waiting and waiting[-1].first <= index:
            opened.append(waiting.pop())
        while opened and opened[-1].last < index:
            opened.pop()
        return opened[-1] if opened else None

    def assume(self, name: str, index: int) -> Variable:
        """The global that an assignment without a declaration makes."""
        variable = Variable(name, index, len(self._tokens.texts))
        self._waiting[name].append(variable)
        return variable

    def _declare(self, pattern: int, first: int, last: int) -> None:
        for index in self._names(pattern):
            self.declared[index] = Variable(self._tokens.texts[index], first, last)

    def _names(self, pattern: int) -> Iterator[int]:
        """The names that `a`, `{a, b: c}`, `[a, ...b]` or `(a, b = 1)` binds."""
        texts = self._tokens.texts
        pending = [pattern]
        while pending:
            index = pending.pop()
            if texts[index] == "...":
                pending.append(index + 1)
            elif is_name(texts[index]):
                yield index
            elif texts[index] in OPENERS:
                items = self.items(index + 1)
                pending += [item + 2 if texts[item + 1] == ":" else item for item in items]

    def items(self, index: int) -> Iterator[int]:
        """The first token of each item in a list with commas."""
        texts, end = self._tokens.texts, self._tokens.end
        while texts[index] not in ")]};":
            if texts[index] != ",":
                yield index
                index = end[index] + 1
            index += texts[index] == ","

    def _declaration(self, index: int) -> None:
        texts, partner, parent = self._tokens.texts, self._tokens.partner, self._tokens.parent
        if texts[index - 1] not in ";{}()" or texts[index + 1] == "(":
            return
        first = 0 if texts[index] == "var" else parent[index]
        last = partner[first]
        if texts[first] == "(":  # The head of a loop, whose body comes next.
            last = partner[last + 1] if texts[last + 1] == "{" else self._tokens.end[last + 1]
        for item in self.items(index + 1):
            self._declare(item, first, last)

    def _arrow(self, index: int) -> None:
        first = self._tokens.partner[index - 1]
        self._define(first, self._tokens.end[index])

    def _function(self, opening: int) -> None:
        """`function name() {}`, `function () {}`, `catch (e) {}` or a method, `name() {}`."""
        texts, partner, parent = self._tokens.texts, self._tokens.partner, self._tokens.parent
        body, name = partner[opening] + 1, texts[opening - 1]
        if texts[body] != "{" or name in CONTROL_WORDS or not (is_name(name) and ends_value(name)):
            return
        self._define(opening, partner[body])
        if "function" in (
            texts[opening - 2],
            texts[opening - 3] if texts[opening - 2] == "*" else "",
        ):
            self._declare(opening - 1, parent[opening], partner[parent[opening]])
        elif name not in ("function", "catch"):
            self.methods.add(name)
            self._declare(opening - 1, opening - 1, opening - 1)

    def _define(self, parameters: int, last: int) -> None:
        texts = self._tokens.texts
        self.functions[parameters] = last
        self._declare(parameters, parameters, last)
        before = parameters - 1
        while texts[before] in ("async", "function"):
            before -= 1
        if texts[before] == ":":
            self.methods.add(texts[before - 1])
