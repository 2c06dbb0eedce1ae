"""Which files of a folder are logs."""

from collections.abc import Iterator
from pathlib import Path

from glow.errors import GlowError
from glow.logs.readers import atif, opencode, openhands
from glow.logs.readers.files import STDIN, looks_like_log

# Where Claude Code, Gemini CLI, OpenCode and Cursor save long outputs. One may be a log that the agent printed.
_TOOL_OUTPUTS = {"tool-results", "tool-outputs", "tool-output", "agent-tools"}
_NOT_LOGS = {".git", ".glow", ".venv", "node_modules", *_TOOL_OUTPUTS}
_COMPANION = "agent-*.meta.json"
"""Claude Code's description of a subagent, beside its transcript."""


def logs_in(path: Path) -> Iterator[Path]:
    """The file itself, or those under a folder. Of several files that tell one story, one stands for the rest."""
    if path != STDIN and not path.exists():
        raise GlowError(f"Cannot read {path}: no such file or directory.")
    if path == STDIN or not path.is_dir():
        yield from (path.name == "result.json" and atif.trajectories(path.parent)) or [path]
    elif standing_for_it := atif.trajectories(path) or opencode.sessions(path):
        yield from standing_for_it
    elif openhands.is_events_folder(path):
        yield path
    else:
        read_with_events = openhands.BESIDE_EVENTS if openhands.is_events_folder(path / "events") else ()
        for inner in sorted(path.glob("*"), key=str):
            if inner.name in read_with_events or inner.match(_COMPANION):
                continue
            if inner.is_file():
                yield from [inner] if looks_like_log(inner) else []
            elif inner.is_dir() and not inner.is_symlink() and inner.name not in _NOT_LOGS:
                yield from logs_in(inner)


def is_tool_output(path: Path) -> bool:
    """For a file that was named, as by a shell's pattern. Some tools' outputs lie a folder deeper."""
    return path != STDIN and not _TOOL_OUTPUTS.isdisjoint(path.absolute().parts[-3:-1])
