"""The scripts that a shell command hands to ego-browser."""

import re
from collections.abc import Iterator

# In command position: not a file that is named after it, nor a word in some text.
_COMMAND = (
    r"""(?:^|[;&|(]|\s-l?c\s+["'])[ \t]{0,80}"""
    r"""(?:(?:\w{1,80}=(?:"[^"]{0,300}"|'[^']{0,300}'|[^\s;&|("']{0,300})"""
    r"|time|env|exec|npx|then|do|timeout|-[-\w]+|\d+[smh]?)\s+){0,8}"
    r"""(?:["'][^"'\n]{0,300}/|[^\s;&|(]{0,300}/)?ego-browser["']?(?=[\s<)]|$)"""
)
_RUNS_BROWSER = re.compile(_COMMAND)
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*\\?["']?([A-Za-z_][\w-]*)""")
_INLINE = re.compile(
    _COMMAND + r"""(?:\s+nodejs)?\s+(?:-e|--eval|<<<)\s*(?:'([^']*)'|"((?:[^"\\]|\\.)*)")""",
    re.M | re.S,
)
_LONGEST_COMMAND_LINE = 4000


def in_command(command: str) -> Iterator[str]:
    """Each heredoc or inline script. Other heredocs are skipped whole, whatever they quote."""
    if "ego-browser" not in command:
        return
    lines = iter(command.replace("\r\n", "\n").split("\n"))
    shell = []
    opening = ""
    for line in lines:
        shell.append(line)
        opening = (opening + line)[-_LONGEST_COMMAND_LINE:]
        if opening.endswith("\\"):
            opening = opening[:-1]
            continue
        if heredoc := _HEREDOC.search(opening):
            body = _up_to(heredoc[1], lines)
            if "ego-browser" in opening and _RUNS_BROWSER.search(opening):
                yield body
        opening = ""
    for match in _INLINE.finditer("\n".join(shell)):
        yield match[1] if match[1] is not None else re.sub(r'\\([\\"`$])', r"\1", match[2])


def _up_to(marker: str, lines: Iterator[str]) -> str:
    body = []
    for line in lines:
        if line.strip().rstrip("\"')") == marker:
            break
        body.append(line)
    return "\n".join(body)
