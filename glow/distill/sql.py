"""A SQL statement as a shape and the literals in it."""

import re
from collections.abc import Iterator

_STATEMENT = re.compile(
    r"\s*(select\s.*\bfrom\b|select\s+(\w*\(|\d)|with\s.*\bas\s*\(|insert\s+(or \w+ )?into\s|update\s+\S+\s+set\s"
    r"|delete\s+from\s|(create|drop|alter)\s+(unique )?(table|index|view)\s|pragma\s)",
    re.I | re.S,
)
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|\d+(?:\.\d+)?\b|\w+|[<>!=]+|\S""")
_COMMENT = re.compile(r"""('(?:[^']|'')*'|"[^"]*")|--[^\n]*""")
_COMPARISONS = {"=", "==", "!=", "<>", "<", ">", "<=", ">=", "like"}
_KEYWORDS = frozenset(
    """select from where and or not in like between is null as on using join inner left right outer full cross natural
    group order by having limit offset union intersect except all distinct asc desc case when then else end exists
    with insert into values update set delete count sum avg min max lower upper round cast coalesce strftime
    """.split()  # noqa: SIM905
)


def is_statement(text: str) -> bool:
    return bool(_STATEMENT.match(without_comments(text)))


def without_comments(text: str) -> str:
    """Actions are shown on one line, where a comment would swallow the rest."""
    return _COMMENT.sub(lambda match: match[1] or "", text).strip()


def shape(statement: str) -> str:
    """Keywords, tables and columns, without the literals, aliases and layout in which equal queries differ."""
    tokens = ["?" if literal else match[0].strip('"').lower() for match, literal in _tokens(statement)]
    kept: list[str] = []
    aliases: set[str] = set()
    for index, token in enumerate(tokens):
        two_back, previous, following = (
            tokens[i] if 0 <= i < len(tokens) else "" for i in (index - 2, index - 1, index + 1)
        )
        if _is_name(token) and (previous == "as" or (two_back in ("from", "join") and _is_name(previous))):
            aliases.add(token)
        elif token not in ("as", "asc", "inner", ".", ";", "`") and following != ".":
            is_alias = token in aliases and previous not in (".", "from", "join", "(")
            kept.append("_" if is_alias else token)
    return re.sub(r"\?( , \?)+", "?", " ".join(kept))


def names(shape: str) -> set[str]:
    """The tables and columns of a shape."""
    return set(filter(_is_name, shape.split())) - {"_"}


def literals(statement: str) -> Iterator[tuple[int, int, str]]:
    """Where each literal's value starts and ends, and the column that it is compared with."""
    column = "value"
    for match, literal in _tokens(statement):
        token = match[0]
        if literal:
            value = token.strip("'\"%")
            start = match.start() + token.find(value)
            yield start, start + len(value), column
        elif _is_name(word := token.strip('"').lower()) or word in ("limit", "offset", "count"):
            column = word


def _tokens(statement: str) -> Iterator[tuple[re.Match[str], bool]]:
    previous = ""
    for match in _TOKEN.finditer(statement):
        first = match[0][0]
        yield match, first == "'" or first.isdigit() or (first == '"' and previous in _COMPARISONS)
        previous = match[0].lower()


def _is_name(token: str) -> bool:
    return token.isidentifier() and token not in _KEYWORDS
