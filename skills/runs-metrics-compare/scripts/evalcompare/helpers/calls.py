"""The helper call sites in one script.

One pass from left to right notes what kind of thing each expression is (a page, a locator, ...),
so that `rows.nth(1).click()` is known for a locator's click, and `array.fill(0)` for nothing.
"""

from collections import defaultdict

from evalcompare.helpers import taxonomy
from evalcompare.helpers.scopes import Scopes, Variable
from evalcompare.helpers.tokens import NUMBER, OPENERS, TEXT, ends_value, is_name, tokenize

MAX_BODY_CHARACTERS = 1 << 20

# Kinds of value, besides the taxonomy's receivers.
_PLAIN = "plain"  # Known to be no part of the browser.
_UNKNOWN = "unknown"  # The script's own, of unknown origin: a parameter, say.
_LOCATORS, _POINT = "locators", "point"

_PROMISE_METHODS = ("then", "catch", "finally")
_LIST_METHODS = {
    "at": "locator",
    "find": "locator",
    "pop": "locator",
    "shift": "locator",
} | dict.fromkeys(("slice", "filter", "reverse", "concat"), _LOCATORS)
_BUILT_IN = frozenset(
    ["fetch", "import", "require", "setTimeout", "setImmediate", "structuredClone", "async"]
)


def in_body(source: str) -> list[str]:
    """The form of each call on the browser, whether or not the taxonomy lists it."""
    return _Reader(source[:MAX_BODY_CHARACTERS]).read()


class _Reader:
    def __init__(self, source: str) -> None:
        self.known = taxonomy.load()
        self.tokens = tokenize(source)
        self.texts = self.tokens.texts
        self.scopes = Scopes(self.tokens)
        self.forms: list[str] = []
        # By an expression's last token: its kind, and whether `await` stands before it.
        self.kinds: dict[int, str] = {}
        self.awaited: set[int] = set()
        # By an expression's last token: who receives it, and whether one element at a time.
        self.receiving: dict[int, list[tuple[Variable, bool]]] = defaultdict(list)
        self.in_page_until = 0

    def read(self) -> list[str]:
        index = 1
        while index < len(self.texts) - 1:
            text = self.texts[index]
            if index < self.in_page_until and index in self.scopes.functions:
                index = max(index, self.scopes.functions[index])  # This runs on DOM nodes.
            elif is_name(text):
                self._name(index)
            elif text in OPENERS:
                self._opening(index)
            elif text == ")":  # Unless it closes a call, it has the kind of what it holds.
                self.kinds.setdefault(index, self.kinds.get(index - 1, _PLAIN))
            for variable, each in self.receiving.pop(index, ()):
                kind = self.kinds.get(index, _PLAIN)
                variable.kind = self._element(kind) if each else kind
            index += 1
        return self.forms

    def _element(self, kind: str) -> str:
        return "locator" if kind == _LOCATORS else _UNKNOWN

    def _opening(self, index: int) -> None:
        closing = self.tokens.partner[index]
        follows_value = ends_value(self.texts[index - 1])
        if self.texts[index] == "[" and follows_value:
            self.kinds[closing] = self._element(self.kinds.get(index - 1, _PLAIN))
        elif self.texts[index] != "(" and self._is_point(index):
            self.kinds[closing] = _POINT
        if (index - 1 in self.awaited and follows_value) or self.texts[index - 1] == "await":
            self.awaited.add(closing)

    def _name(self, index: int) -> None:
        name, before, after = self.texts[index], self.texts[index - 1], self.texts[index + 1]
        if before == "await" or (before == "." and index - 2 in self.awaited):
            self.awaited.add(index)
        called = after == "(" and ends_value(name) and index not in self.scopes.declared
        if before == ".":
            kind = self._member(self.kinds.get(index - 2, _PLAIN), index, called)
        else:
            kind = self._root(index, called)
        self.kinds[self.tokens.partner[index + 1] if called else index] = kind
        if called and name in self.known.run_in_page:
            self.in_page_until = max(self.in_page_until, self.tokens.partner[index + 1])

    def _root(self, index: int, called: bool) -> str:
        name, after = self.texts[index], self.texts[index + 1]
        variable = self.scopes.declared.get(index) or self.scopes.find(name, index)
        if variable is None and after == "=":  # Assigned without a declaration.
            variable = self.scopes.assume(name, index)
        if variable is not None:
            if after in ("=", "of"):
                self.receiving[self.tokens.end[index + 1]].append((variable, after == "of"))
            elif index in self.scopes.declared:
                self._unpack(variable, index)
            kind = variable.kind or _UNKNOWN
            return name if kind == _UNKNOWN and name in self.known.globals else kind
        if not called:
            return name if name in self.known.globals else _PLAIN
        if name in self.known.locator_builders:
            return "locator"
        if name in self.known.on_coordinates and self._is_point(index + 2):
            self.forms.append(self.known.on_coordinates[name])
        elif name in self.known.helpers or (index in self.awaited and name not in _BUILT_IN):
            self.forms.append(name)
        return self.known.yields.get(name, _PLAIN)

    def _unpack(self, variable: Variable, index: int) -> None:
        """Give kinds to the names in `const {keyboard} = page` and `const [a] = await x.all()`."""
        opening = self.tokens.parent[index]
        closing = self.tokens.partner[opening]
        if self.texts[opening] == "[" and self.texts[closing + 1] == "=":
            self.receiving[self.tokens.end[closing + 1]].append((variable, True))
        elif self.texts[opening] == "{" and opening and self.texts[closing + 1] == "=":
            source = self.scopes.find(self.texts[closing + 2], index)
            owner = source.kind if source else self.texts[closing + 2]
            variable.kind = self.known.yields.get(f"{owner}.{variable.name}")

    def _member(self, receiver: str, index: int, called: bool) -> str:
        name = self.texts[index]
        if receiver == _LOCATORS and called:
            self._take_elements(index + 2)
            return _LIST_METHODS.get(name, _PLAIN)
        if receiver == _UNKNOWN:
            if not called or name in self.scopes.methods:
                return _UNKNOWN
            # Outside the page, a `.click()` that is awaited is a locator's.
            builds = name in self.known.locator_builders and name not in ("filter", "and", "or")
            if not builds and not (
                index in self.awaited and f"locator.{name}" in self.known.helpers
            ):
                return _UNKNOWN
            receiver = "locator"
        if receiver not in self.known.receivers or name in _PROMISE_METHODS:
            return _PLAIN
        form = f"{receiver}.{name}"
        if called and name in self.known.locator_builders:
            return "locator"
        if called:
            whole = f"{receiver}.*"
            self.forms.append(whole if whole in self.known.helpers else form)
        return self.known.yields.get(form, _PLAIN)

    def _take_elements(self, callback: int) -> None:
        """The first parameter of `rows.map(row => ...)` is a locator."""
        while self.texts[callback] in ("async", "function", "("):
            callback += 1
        if callback in self.scopes.declared:
            self.scopes.declared[callback].kind = "locator"

    def _is_point(self, index: int) -> bool:
        """`[x, y]`, an object with `x` but no `selector`, a list of those, or a variable of one."""
        texts = self.texts
        if texts[index] == "[" and texts[index + 1] in "[{":
            index += 1
        if texts[index] == "{":
            keys = {texts[item] for item in self.scopes.items(index + 1)}
            return "x" in keys and "selector" not in keys
        if texts[index] == "[":
            items = [texts[item] for item in self.scopes.items(index + 1)]
            return len(items) >= 2 and items[0] != TEXT
        if texts[index] == "await":
            index += 3 if texts[index + 1] == "page" and texts[index + 2] == "." else 1
        variable = self.scopes.find(texts[index], index)
        kind = variable.kind if variable else self.known.yields.get(texts[index])
        return texts[index] == NUMBER or kind == _POINT
