"""The adapter for tool calls. A tool that only carries a command, makes an edit or keeps a note is read as that."""

import json
import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from glow.actions import file_edits, parse, sql
from glow.actions.action import Action, Note, Slot
from glow.actions.shell import ShellLine, shell_line
from glow.actions.spelling import Spelling, words
from glow.placeholders import placeholder

ORDER = 20

_CALL = re.compile(r"([A-Za-z_][\w.-]*)(?:\((.*)\)|\[(.*)\]|:? ?(\{.*\}))", re.S)
# Agents write JSON, Python and `search[red shoes]`, often cut short, so no one grammar reads their arguments.
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ARGUMENT = re.compile(
    rf"""(?:"([\w-]+)"\s*:|'([\w-]+)'\s*:|(\w+)\s*=)|({_STRING})|([^\s,:{{}}\[\]()="'][^,{{}}\[\]()="]*)|[\[\]{{}}()]"""
)
_CARRIERS = ("command", "cmd", "query", "sql", "statement", "value")
_LOOKUP = re.compile(
    r"(get|list|search|find|read|fetch|look_?up|view|show|describe|calculate|count|\w+_count$)(?![a-z])"
)
_SEVERAL_WORDS = re.compile(r"[a-z0-9][_A-Z-][A-Za-z]")
_NOTES = re.compile(
    r"think|thought|todo_?(write|read)|(update|write|create)_?(plan|todos?)|task_?(tracker|create|update)"
    r"|\w+plan_?mode|mark_task_complete|update_?(topic|current_?step)|switch_?mode",
    re.I,
)
_READERS = re.compile(
    r"read|grep|rg|glob|ls|list|view|goto|scroll_(up|down)|read_?lints|search_file_content|glob_file_search"
    r"|(read|view|open|find|list|search|grep)_?(many_)?(files?|dir(ectory)?)|(grep|file|code(base)?|semantic)_?search",
    re.I,
)
_SHELLS = re.compile(r"(\w+_)?(bash|shell|terminal)(_\w+)?|(exec|execute|run)_command", re.I)
_SLASH_COMMAND = re.compile(r"/[\w.:-]+( |$)")
_MAY_BE_A_SHELL = ("sh", "exec", "run", "term")


@dataclass(frozen=True)
class CalledTool(Action):
    whole_values: tuple[Slot, ...] = ()

    is_purpose_built = True
    takes_one_item = True
    has_named_arguments = True

    @property
    def name(self) -> str:
        *spaces, last = self.operation.split(".")
        # The first part is a namespace, however many words it has.
        return next((part for part in reversed([*spaces[1:], last]) if _SEVERAL_WORDS.search(part)), last)

    @property
    def is_lookup(self) -> bool:
        return bool(_LOOKUP.match(self.name))

    @property
    def outline(self) -> str:
        return self.with_arguments([placeholder(slot.role) for slot in self.arguments])

    @property
    def arguments(self) -> tuple[Slot, ...]:
        return self.whole_values

    @cached_property
    def spelling(self) -> Spelling:
        tool = self.name.lower().rpartition("__")[2]
        return Spelling(tool=tool, values=tuple(words(slot.value[:200]) for slot in self.slots if len(slot.value) > 3))


def read(text: str) -> Action | None:
    call = _CALL.fullmatch(text)
    return replace(_read_call(text, call[1], *call.span(call.lastindex or 0)), via_tool=True) if call else None


def _read_call(text: str, tool: str, start: int, end: int) -> Action:
    arguments = _json_arguments(text[start:end])
    if _NOTES.fullmatch(tool) or (tool == "finish" and "message" in arguments) or "subagent_type" in arguments:
        return Note(text, "note")
    if edit := file_edits.called_edit(tool, arguments):
        return edit
    if _SHELLS.fullmatch(tool) and _only_attends(arguments):
        return CalledTool(text, f"{tool} input", reads=True)
    if (line := _command_line(tool, arguments)) and not sql.read(line):
        return file_edits.read(line) or shell_line(line)
    slots, whole = _values(text, start, end)
    views = arguments.get("command") == "view"
    reads = views or bool(_READERS.fullmatch(tool))
    carriers = (slot for slot in slots if slot.role in _CARRIERS and not (reads and tool.lower().endswith("search")))
    if carried := next(filter(None, (_carried(text, tool, slot) for slot in carriers)), None):
        return carried
    return CalledTool(text, f"{tool} view" if views else tool, slots, reads=reads, whole_values=whole)


def _json_arguments(text: str) -> dict[str, Any]:
    """A tool that takes free text, such as a patch, has it as its `input`."""
    try:
        found = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {"input": found}


def _only_attends(arguments: dict[str, Any]) -> bool:
    """It waits for a command that still runs, or presses a key for it."""
    return arguments.get("command") == "" or str(arguments.get("is_input")).lower() == "true"


def _command_line(tool: str, arguments: dict[str, Any]) -> str:
    """What a shell tool was given, as text or as the words of `bash -lc LINE`."""
    line = (
        next(filter(None, map(arguments.get, ("command", "cmd", "keystrokes"))), "") if _SHELLS.fullmatch(tool) else ""
    )
    if isinstance(line, list):
        given = list(map(str, line))
        line = given[2] if len(given) == 3 and given[1] in ("-c", "-lc") else shlex.join(given)
    return line.strip() if isinstance(line, str) else ""


def _values(text: str, start: int, end: int) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    """Each value, in the role of the name before it; and the same with each outermost list as one value."""
    role, slots, whole, opened = "value", list[Slot](), list[Slot](), list[tuple[int, str]]()
    for match in _ARGUMENT.finditer(text, start, end):
        if name := match[1] or match[2] or match[3]:
            role = name
        elif match[4] or match[5]:
            first = match.start() + bool(match[4])
            slots.append(Slot.at(text, first, match.end() - 1 if match[4] else first + len(match[5].rstrip()), role))
            whole += [] if opened else slots[-1:]
        elif match[0] == "[":
            opened.append((match.start(), role))
        elif match[0] == "]" and opened:
            first, role = opened.pop()
            whole += [] if opened else [Slot.at(text, first, match.end(), role)]
    whole += [Slot.at(text, first, end, name) for first, name in opened[:1]]  # A list that was cut short.
    return tuple(slots), tuple(whole)


def _carried(text: str, tool: str, slot: Slot) -> Action | None:
    """A tool such as `bash` or `run_sql` says nothing of the procedure: the command that it carries does."""
    try:
        inner = parse(json.loads(f'"{slot.value}"', strict=False))
    except ValueError:
        inner = parse(slot.value)
    is_command = slot.role in ("command", "cmd") and not _SLASH_COMMAND.match(slot.value)
    goes_to_a_shell = is_command or any(word in tool.lower() for word in _MAY_BE_A_SHELL)
    if not (inner.stands_alone or (isinstance(inner, ShellLine) and goes_to_a_shell)):
        return None
    slots, position, origin = [], slot.start, 0
    for carried in inner.slots:
        # Escapes only ever lengthen the text, so a value lies no earlier than it does in the bare command.
        start = text.find(carried.value, position + carried.start - origin, slot.end)
        if start >= 0:
            position, origin = start + len(carried.value), carried.end
            slots.append(replace(carried, start=start, end=position))
    return replace(inner, text=text, slots=tuple(slots))
