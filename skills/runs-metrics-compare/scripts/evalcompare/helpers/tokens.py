"""JavaScript as tokens, with its brackets matched. It takes any text, in linear time."""

import re
from dataclasses import dataclass

TEXT = '"'  # Stands for every string, template and regular expression.
NUMBER = "0"
OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(OPENERS.values())
# Words that an expression follows.
OPERATORS = frozenset(
    [
        "await",
        "case",
        "delete",
        "do",
        "else",
        "in",
        "instanceof",
        "new",
        "of",
        "return",
        "throw",
        "typeof",
        "void",
        "yield",
        "async",
    ]
)

_TOKEN = re.compile(
    r"""(?P<gap>(?:\s+|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))*)(?:"""
    r"""(?P<name>(?:[^\W\d]|\$)[\w$]*)|(?P<number>\d[\w.]*)"""
    r"""|(?P<string>"(?:[^"\\\n]|\\(?s:.))*"?|'(?:[^'\\\n]|\\(?s:.))*'?)"""
    r"""|(?P<mark>=>|\.\.\.|\?\.(?!\d)|[=!]==?|[-+*%&|^<>?]=|\+\+|--|(?s:.))|\Z)"""
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*(`|\$\{)?", re.S)
_REGEX_REST = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,200}\]){1,400}/[a-z]*")


@dataclass(frozen=True)
class Tokens:
    """Lists by position. The first and last token are a pair of braces around the body."""

    texts: list[str]
    # For a bracket, its partner.
    partner: list[int]
    # The opening bracket that a token is inside.
    parent: list[int]
    # The last token of the expression that a token starts.
    end: list[int]


def is_name(text: str) -> bool:
    return text[0].isalpha() or text[0] in "_$"


def ends_value(text: str) -> bool:
    return text in CLOSERS or text in (TEXT, NUMBER) or (is_name(text) and text not in OPERATORS)


def tokenize(source: str) -> Tokens:
    texts = _balanced(_scan(source))
    partner, parent = list(range(len(texts))), [0] * len(texts)
    inside = [0]
    for index, text in enumerate(texts[1:], 1):
        parent[index] = inside[-1]
        if text in OPENERS:
            inside.append(index)
        elif text in CLOSERS:
            partner[index] = inside.pop()
            partner[partner[index]] = index
    end = list(range(len(texts)))
    for index in range(len(texts) - 2, 0, -1):
        after = max(index, partner[index]) + 1
        stops = texts[after] in CLOSERS or texts[after] in (",", ";")
        end[index] = after - 1 if stops else end[after]
    return Tokens(texts, partner, parent, end)


def _scan(source: str) -> list[str]:
    """A template becomes TEXT, with the code of each `${}` in parentheses before more TEXT."""
    texts = [";"]
    # For each open brace, whether it is a template's.
    braces: list[bool] = []
    position = 0
    while (match := _TOKEN.match(source, position)) and match.lastgroup != "gap":
        position, kind = match.end(), match.lastgroup
        text = TEXT if kind == "string" else NUMBER if kind == "number" else match[kind or 0]
        if kind == "name" and "\n" in match["gap"] and ends_value(texts[-1]):
            texts.append(";")  # A line break ends a statement that cannot go on.
        if text == "{":
            braces.append(False)
        elif text == "`" or (text == "}" and braces and braces.pop()):
            texts += [TEXT] if text == "`" else [")", TEXT]
            piece = _TEMPLATE_TEXT.match(source, position)
            assert piece is not None
            position = piece.end()
            if piece[1] == "${":
                braces.append(True)
                texts.append("(")
            continue
        elif text == "/" and not ends_value(texts[-1]):
            rest = _REGEX_REST.match(source, position)
            text, position = (TEXT, rest.end()) if rest else (text, position)
        texts.append("." if text == "?." else text)
    return texts


def _balanced(texts: list[str]) -> list[str]:
    """Stray closing brackets dropped, and missing ones added."""
    kept = ["{"]
    expected: list[str] = []
    for text in texts:
        if text in OPENERS:
            expected.append(OPENERS[text])
        elif text in CLOSERS:
            if not expected:
                continue
            text = expected.pop()
        # `f?.()` and `rows?.[0]` are a plain call and a plain index.
        if text in OPENERS and kept[-1] == ".":
            kept.pop()
        kept.append(text)
    return [*kept, *reversed(expected), ";", "}"]
