"""What a command says of a `--project` that the library does not know."""

import shlex
from collections.abc import Iterable

from glow.cli.output import note
from glow.projects import is_served_in, project_of


def note_unknown_project(given: str | None, projects: Iterable[str | None]) -> None:
    """`given` is the option's value, and `projects` has each prior's project."""
    known = sorted(set(filter(None, projects)))
    if given is None or any(is_served_in(each, project_of(given)) for each in known):
        return
    # Quoted, since a shell takes the hash in a folder's name for a comment.
    note(f"No prior belongs to `{given}`. The library's projects: {', '.join(map(shlex.quote, known)) or 'none'}.")
