"""The adapter for shell lines: the programs are the operation, and their arguments the values."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, takewhile

from glow.actions.action import Action, Slot
from glow.actions.bash import Command, CommandLine, Word, parse_line
from glow.actions.invocation import WRAPPERS, invocation, is_verb, program_name
from glow.actions.programs import ALSO_ENGLISH, LOOKING, STARTERS, WELL_KNOWN
from glow.actions.spelling import LONGEST_PHRASE, Phrase, Spelling, addresses, words

ORDER = 50

_VIEWING = LOOKING | {"wc", "stat", "echo", "sed", "git status", "git diff", "git log", "git show"}
_HARMLESS = LOOKING - {"cat"} | {"echo", "wc", "sort", "true"}
_TRIMMERS = {"head", "tail", "grep"}
_INTERPRETERS = {"python", "node", "perl", "ruby"}
_DEEPEST_SHELL = 4
# Most English is valid bash, so the grammar cannot tell a command from words.
_SYNTAX = re.compile(r"^[\w.~-]*/|^\S+\.(sh|py)\b|^[A-Z_]+=|\s--?[a-zA-Z]|\s(&&|\|)\s|\s[$<]\(")
_SWE_AGENT_COMMAND = re.compile(
    r"(open|create|find_file|search_file|search_dir) +[\"']?(?>[\w./-]*?(\w\.\w|/)).*|(find_file|search_\w+) .+"
)
# This reads the bare text, since `ssh`, `docker exec` and the like run what the grammar takes for a quotation.
_FETCH = r"\b(curl|wget)\b"
_RUNS_A_DOWNLOAD = re.compile(
    rf"{_FETCH}[^\n;]{{0,500}}\| *(sudo( -\w+)* )?(\S{{0,20}}/)?"
    r"((ba|z|da)?sh\b|(python3?|node|perl|ruby)( -)? *($|[\n;&'\"]))"
    rf"|\b((ba|z|da)?sh|eval|source|python3?)\b[^\n;]{{0,20}}[$<]\( *{_FETCH}"
    # It is saved first, and run by this action or a later one.
    rf"|{_FETCH}[^\n;&|]{{0,500}}\.(sh|bash|ps1)\b"
    rf"|{_FETCH}[^\n;&|]{{0,500}}(&&|[;\n]) *(sudo )?(((ba|z|da)?sh|source|python3?|node|perl|ruby|chmod) |\./)"
)


@dataclass(frozen=True)
class ShellLine(Action):
    line: str = ""
    """As the shell gets it, where `text` may be a call that carries it."""
    script_name: str = ""

    name_is_vague = True
    has_composed_values = True

    @property
    def may_search(self) -> bool:
        """A subcommand that does more than look, such as `git commit`, counts each time."""
        return self.reads or not any(" " in program for program in self.operation.split(" | "))

    @property
    def script(self) -> Slot | None:
        named = (slot for slot in self.slots if slot.value == self.script_name)
        return next((slot for slot in named if slot.role in ("path", "name")), None)

    @property
    def written_paths(self) -> tuple[str, ...]:
        return tuple(slot.value for slot in self.slots if self.operation == "create" and slot.role == "path")

    @property
    def runs_a_download(self) -> bool:
        return bool(_RUNS_A_DOWNLOAD.search(self.line))

    def literal(self, value: str, quote: str) -> str:
        if quote == '"':
            return re.sub(r'[$"`\\]', r"\\\g<0>", value)
        return value.replace("'", "'\\''") if quote else shlex.quote(value)

    @cached_property
    def spelling(self) -> Spelling:
        commands = list(_every_command(self.line))
        code = Spelling.of_literals(filter(None, map(_inline_code, commands)), addresses(self.line))
        return replace(code, commands=tuple(phrase for command in commands for phrase in _phrases(command)))


def read(text: str) -> ShellLine | None:
    if _SWE_AGENT_COMMAND.fullmatch(text):
        return replace(shell_line(text), reads=not text.startswith("create"))
    return shell_line(text) if _looks_like_a_command(text) else None


def shell_line(text: str) -> ShellLine:
    """For text that is known to be one."""
    line = parse_line(text)
    if (shorter := _without_asides(text, line)) not in ("", text):
        text, line = shorter, parse_line(shorter)
    programs, flags, documents, scripts = list[str](), set[str](), list[Slot](), list[Word]()
    values = [(word, "") for word in line.other_words]
    for command in line.commands:
        called = invocation(command)
        values += called.values
        if not command.is_nested:
            programs += [" ".join(called.names)] if called.names else []
            flags.update(called.flags)
            scripts += [called.script] if called.script else []
        if body := command.document:
            documents.append(Slot.at(text, body.start, body.start + len(body.text.rstrip()), "content"))
    # The values of a bare `$(...)` are those of the commands in it.
    slots = _outermost([*documents, *(_slot(text, word, name) for word, name in values if not word.is_substitution)])
    programs = [program for program in dict.fromkeys(programs) if program != "cd"] or programs[:1] or text.split()[:1]
    looks = set(programs) <= _VIEWING and programs != ["echo"] and not any(map(_writes, line.commands))
    edits = any(map(_edits, line.commands))
    operation, script = " | ".join(programs), scripts[0].text if scripts else ""
    return ShellLine(text, operation, slots, " ".join(sorted(flags)), looks, edits, line=text, script_name=script)


def command_phrases(text: str) -> tuple[Phrase, ...]:
    """The telling first words of each command that the text would run."""
    return tuple(phrase for command in _every_command(text) for phrase in _phrases(command))


def _looks_like_a_command(text: str) -> bool:
    first, *rest = text.split(maxsplit=2)
    if first in ALSO_ENGLISH:
        if rest and is_verb(rest[0]) and rest[0] not in ("up", "down"):  # "go up" is a move.
            return True
    elif first in WELL_KNOWN or first in WRAPPERS:
        return True
    if first.endswith("/"):  # A folder, as at the top of a drawn tree.
        return False
    return not first.istitle() and bool(_SYNTAX.search(text.partition("\n")[0]))


def _outermost(slots: list[Slot]) -> tuple[Slot, ...]:
    kept: list[Slot] = []
    for slot in sorted(slots, key=lambda slot: (slot.start, -slot.end)):
        if not kept or slot.start >= kept[-1].end:
            kept.append(slot)
    return tuple(kept)


def _without_asides(text: str, line: CommandLine) -> str:
    """Without an ending that trims the output, or comments: on one line of a prior, those would swallow the rest."""
    pieces, start, end = [], 0, _trimming_starts(text, line)
    for comment in sorted(line.comments):
        if comment.start < end:
            pieces.append(text[start : comment.start].rstrip(" \t"))
            start = comment.end
    return "".join([*pieces, text[start:end]]).strip()


def _trimming_starts(text: str, line: CommandLine) -> int:
    """Where an ending begins that only shortens the output, as in `make 2>&1 | tail`. Without one, the text's end."""
    for command in reversed([command for command in line.commands if not command.is_nested]):
        for last in command.redirections[-1:]:
            if (last.operator, last.target.text) == ("2>&", "1") and text[last.target.end :].lstrip()[:1] in "|":
                return last.start
        if not (command.is_piped_to and _program(command.words) in _TRIMMERS) or command.redirections:
            break
    return len(text)


def _program(called: Sequence[Word]) -> str:
    return program_name(called[0]) if called else ""


def _unwrapped(command: Command) -> list[Word]:
    return list(dropwhile(lambda word: word.text in WRAPPERS or "=" in word.text, command.words))


def _slot(text: str, word: Word, name: str) -> Slot:
    """`name` is that of its option or variable, if it has one."""
    value = word.unquoted
    if value.text.startswith("+") and value.text[1:].isdecimal():
        return Slot.at(text, value.start + 1, value.end, "number")  # As in `-mtime +30`: the task says only 30.
    if name:
        role = re.sub(r"\W", "_", name.lower())
    elif "://" in word.text:
        role = "url"
    elif word.text.startswith(("'", '"')):
        role = "text"
    elif word.text.isdecimal():
        role = "number"
    else:
        role = "path" if "/" in word.text or "." in word.text else "name"
    return Slot.at(text, value.start, value.end, role)


def _changes_in_place(command: Command) -> bool:
    given = list(dropwhile(lambda word: word != "sed", (word.text for word in command.words)))
    return any(word.startswith(("-i", "--in-place")) for word in given)


def _writes(command: Command) -> bool:
    acts_on_finds = any(word.text in ("-delete", "-exec", "-execdir") for word in command.words)
    return acts_on_finds or _changes_in_place(command) or any(each.writes for each in command.redirections)


def _edits(command: Command) -> bool:
    """Output that goes to an absolute path is scratch, and no edit of the project."""
    called = _unwrapped(command)
    if _program(called) in ("echo", "printf"):
        return any(each.writes and each.target.text[:1] not in "/$'\"" for each in command.redirections)
    patches = _program(called) == "patch" or [word.text for word in called[:2]] == ["git", "apply"]
    return patches or _changes_in_place(command)


def _every_command(text: str, depth: int = 0) -> Iterator[Command]:
    """Also those inside `$(...)` and `sh -c '...'`, and words that the grammar could not place."""
    line = parse_line(text)
    for command in line.commands:
        script = _after(command, ("-c", "-lc"), {"sh", "bash", "zsh", "dash"}) if depth < _DEEPEST_SHELL else None
        if script:
            yield Command(list(takewhile(script.__ne__, command.words)))
            yield from _every_command(script.unquoted.text, depth + 1)
        else:
            yield command
    if not line.commands:
        yield Command(line.other_words)


def _after(command: Command, flags: tuple[str, ...], programs: set[str]) -> Word | None:
    """The word that follows one of these programs and one of these flags."""
    triples = zip(command.words, command.words[1:], command.words[2:], strict=False)
    return next((word for name, flag, word in triples if flag.text in flags and _program([name]) in programs), None)


def _inline_code(command: Command) -> str:
    code = _after(command, ("-c", "-e"), _INTERPRETERS)
    return code.text if code else ""


def _phrases(command: Command) -> Iterator[Phrase]:
    edits = _edits(command)
    files = [each.target for each in command.redirections if edits or each.operator == "<"]
    found = () if _inline_code(command) else words(" ".join(word.text for word in [*command.words, *files])[:1000])
    while found[1:] and (found[0] in STARTERS or "=" in found[0] or found[0][0].isdigit()):
        found = found[1:]
    if found[1:2] == ("run",) and found[2:] and found[0] in ("uv", "poetry", "pipenv"):
        found = found[3:] if found[2] == "python" and found[3:] else found[2:]
    # A `cat` of no file only hands on the agent's own text, such as a commit's message.
    if found in ((), ("cat",)) or (found[0] in _HARMLESS and not edits) or STARTERS.issuperset(found):
        return
    yield found[:LONGEST_PHRASE]
    if found[1:2] in (("install",), ("add",)) and found[2:] and found[0] != "git":
        yield found[1:3]  # "Install x" does not say with what.
