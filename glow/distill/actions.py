"""Any action, be it a tool call, SQL, a shell line or a text command, as an operation and its values."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from glow.distill import shell, sql

Kind = Literal["call", "sql", "shell", "text", "speech"]

_FENCED = re.compile(r"```(?:\w*\n)?(.*?)(?:```|\Z)", re.S)
_CALL = re.compile(r"([A-Za-z_][\w.-]*)(?:\((.*)\)|\[(.*)\]|:? ?(\{.*\}))", re.S)
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ARGUMENT = re.compile(
    rf"""(?:"([\w-]+)"\s*:|'([\w-]+)'\s*:|(\w+)\s*=)|({_STRING})|([^\s,:{{}}\[\]()="'][^,{{}}\[\]()="]*)"""
)
_SENTENCE = re.compile(r"^[^a-zA-Z]|^[A-Z].*[.?!:]$|[.?!,] |\n|^(think|thought)\b")
_COMMAND_WORDS = 10
_CARRIERS = ("command", "cmd", "query", "sql", "statement", "value")
_LOOKUP = re.compile(r"(get|list|search|find|read|fetch|look_?up|view|show|describe|calculate)(?![a-z])")
_ROLES = {"from": "source", "with": "tool", "using": "tool", "at": "target", "for": "target", "under": "place"}
_ROLES |= dict.fromkeys(("to", "in", "on", "into", "onto"), "destination")
_PARTICLES = {"up", "down", "on", "off", "out", "to", "at"}


@dataclass(frozen=True)
class Slot:
    """A value in an action's text, and what a placeholder for it would be called."""

    start: int
    end: int
    role: str
    value: str
    stem: str
    """The value as an instruction would name it: `mug` for `mug 2`."""


@dataclass(frozen=True)
class Action:
    text: str
    kind: Kind
    operation: str
    slots: tuple[Slot, ...] = ()
    flags: str = ""

    @property
    def procedure(self) -> str:
        """The same for two actions that do one thing in different forms."""
        return sql.essence(self.operation) if self.kind == "sql" else self.operation

    @property
    def is_lookup(self) -> bool:
        """A tool whose name says that it changes nothing."""
        return self.kind == "call" and bool(_LOOKUP.match(self.operation.rpartition(".")[2]))

    @property
    def only_looks(self) -> bool:
        if self.kind == "sql":
            return self.operation.startswith(("select", "with", "pragma"))
        return self.kind == "shell" and ">" not in self.text and set(self.operation.split(" | ")) <= shell.LOOKING


@lru_cache(maxsize=65_536)
def parse(text: str) -> Action:
    if fenced := _FENCED.search(text):
        inner = parse(fenced[1])
        if inner.kind != "speech" and not _CALL.fullmatch(text.strip()):
            return inner
    text = text.strip()
    if sql.is_statement(text):
        text = sql.without_comments(text)
        return Action(text, "sql", sql.shape(text), tuple(_slot(text, *literal) for literal in sql.literals(text)))
    if call := _CALL.fullmatch(text):
        return _call(text, call)
    if text and shell.is_command(text):
        command = shell.read(text)
        programs = [program for program in command.programs if program != "cd"] or ["cd"]
        slots = tuple(_slot(text, *argument) for argument in command.arguments)
        return Action(text, "shell", " | ".join(dict.fromkeys(programs)), slots, " ".join(sorted(set(command.flags))))
    if not text or _SENTENCE.search(text) or len(text.split()) > _COMMAND_WORDS:
        return Action(text, "speech", "say")
    return _text_command(text)


def _slot(text: str, start: int, end: int, role: str) -> Slot:
    return Slot(start, end, role, text[start:end], text[start:end].replace("''", "'"))


def _call(text: str, call: re.Match[str]) -> Action:
    name, role, slots = call[1], "value", []
    if name.lower() in ("think", "thought"):
        return Action(text, "speech", "say")
    for match in _ARGUMENT.finditer(text, *call.span(call.lastindex or 0)):
        if key := match[1] or match[2] or match[3]:
            role = key
        elif match[4]:
            slots.append(_slot(text, match.start() + 1, match.end() - 1, role))
        else:
            slots.append(_slot(text, match.start(), match.start() + len(match[5].rstrip()), role))
    carried = (_carried(text, name, slot) for slot in slots if slot.role in _CARRIERS)
    return next(filter(None, carried), Action(text, "call", name, tuple(slots)))


def _carried(text: str, tool: str, slot: Slot) -> Action | None:
    """A tool such as `bash` or `run_sql` says nothing of the procedure: the command that it carries does."""
    try:
        inner = parse(json.loads(f'"{slot.value}"', strict=False))
    except ValueError:
        inner = parse(slot.value)
    is_shell = inner.kind == "shell" and (slot.role in ("command", "cmd") or re.search("sh|exec|run|term", tool, re.I))
    if inner.kind != "sql" and not is_shell:
        return None
    slots, position, origin = [], slot.start, 0
    for carried in inner.slots:
        # Escapes only ever lengthen the text, so a value lies no earlier than it does in the bare command.
        start = text.find(carried.value, position + carried.start - origin, slot.end)
        if start >= 0:
            position, origin = start + len(carried.value), carried.end
            slots.append(_slot(text, start, position, carried.role))
    return Action(text, inner.kind, inner.operation, tuple(slots), inner.flags)


def _text_command(text: str) -> Action:
    """A verb, then names that prepositions set apart: `move box 1 from shelf 2 to cart 1`."""
    verb, *words = re.finditer(r"\S+", text)
    operation, role = verb[0].lower(), "object"
    if words and words[0][0] in _PARTICLES:
        particle = words.pop(0)[0]
        operation, role = f"{operation} {particle}", "place" if particle == "to" else role
    spans: list[tuple[int, int, str]] = []
    continues = False
    for word in words:
        if preposition := _ROLES.get(word[0].lower().partition("/")[0]):
            role = preposition
        else:
            spans.append((spans.pop()[0] if continues else word.start(), word.end(), role))
        continues = not preposition
    slots = (
        Slot(start, end, role, text[start:end], re.sub(r" \d+$", "", text[start:end])) for start, end, role in spans
    )
    return Action(text, "text", operation, tuple(slots))
