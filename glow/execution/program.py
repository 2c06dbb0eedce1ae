"""A user's agent, verifier or tool as a process, whether they gave a command or `module:name`."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from glow.errors import GlowError
from glow.processes import split_command
from glow.records import Task, digest, file_digest, parse_json

_CALLABLE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


@dataclass(frozen=True)
class Program:
    words: list[str]
    named: dict[int, tuple[str, str]]
    """For each word that names a file in the starting folder: that file, and the word with its absolute path."""
    identity: str
    """Changes with the command and with the files that it names."""

    @classmethod
    def parse(cls, spec: str, role: str) -> "Program":
        if _CALLABLE.fullmatch(spec):
            script = Path(__file__).with_name("call.py")
            return cls([sys.executable, str(script), role, spec, str(Path.cwd())], {}, source_digest(spec, role))
        words = split_command(spec, role)
        found = list(_named_paths(words))
        files = [Path(words[0]), *(Path(path) for _, _, path in found)]
        hashes = [file_digest(file) for file in files if file.is_file() and file.suffix != ".log"]
        named = {place: (path, flag + str(Path(path).absolute())) for place, flag, path in found}
        return cls(words, named, digest(spec, hashes))

    def words_for(self, task: Task) -> list[str]:
        """A path that the task's own files hold stays relative, so that `pytest tests` tests the task."""
        words = list(self.words)
        for place, (path, absolute) in self.named.items():
            if not (task.files and (task.files / path).exists()):
                words[place] = absolute
        return words


def _named_paths(words: list[str]) -> Iterator[tuple[int, str, str]]:
    for place, word in enumerate(words[1:], 1):
        flag = word[: word.find("=") + 1] if word.startswith("-") else ""
        path = word.removeprefix(flag)
        could_be_path = path.strip("./") and len(path) < 255 and words[place - 1] not in ("-m", "-c")
        if could_be_path and Path(path).exists():
            yield place, flag, path


def source_digest(target: str, role: str) -> str:
    """A hash of `module:name` and of that module's source, found without running it."""
    module, paths, origin = target.partition(":")[0], [str(Path.cwd()), *sys.path], None
    for part in module.split("."):
        spec = PathFinder.find_spec(part, paths)
        if spec is None:
            raise GlowError(f"The {role} cannot start: there is no module `{module}` here or among those installed.")
        paths, origin = list(spec.submodule_search_locations or []), spec.origin
    return digest(target, origin and file_digest(Path(origin)))


def load(target: str, role: str) -> Any:
    """Import `module:name` into this process."""
    module, _, name = target.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise GlowError(f"The {role} `{target}` cannot be loaded: {error}.") from None


def printed_object(stdout: str, *keys: str) -> dict[str, Any] | None:
    """The JSON object with one of the keys that a program printed, alone or after lines of chatter."""
    text = stdout.strip()
    for start in (0, text.rfind("\n{") + 1):
        try:
            value = parse_json(text[start:])
        except ValueError:
            continue
        if isinstance(value, dict) and any(key in value for key in keys):
            return value
    return None
