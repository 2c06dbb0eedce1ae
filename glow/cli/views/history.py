"""What `log`, `show`, `diff` and `why` print."""

from __future__ import annotations

from collections.abc import Sequence

from glow import Decision, Diff, Explanation, LibraryContents, Prior
from glow.cli.output import data, note, say
from glow.cli.views.decisions import decisions
from glow.cli.views.why import explanation
from glow.prior_facts import success, success_meaning, whole_text
from glow.records import META


def log(made: Sequence[Decision], json: bool) -> None:
    if json:
        return data(made)
    if not made:
        return say("Nothing has been decided yet.\nNext: `glow learn TASKS --agent A`.")
    decisions(made)
    say("Next: `glow diff N` shows what a version changed, and `glow rollback N` makes it live.")


def prior(found: Prior, place: str, json: bool) -> None:
    if json:
        return data(found)
    if found.family == META:
        return say(f"{found.text}\n\nNext: `glow solve TEXT --plan` plans a team with it.")
    if found.family == "base":
        return say(f"{found.text}\n\nNext: `glow families` lists the rest.")
    ending = f"Next: `glow recall TEXT` shows which instructions get it. This text is from {place}."
    say("\n".join(filter(None, [_section(found), success_meaning([found]), ending])))


def library(found: LibraryContents, json: bool) -> None:
    if json:
        return data(found)
    title = (
        "The draft" if found.version is None else f"Version {found.version}, {'' if found.verified else 'un'}verified"
    )
    say("\n\n".join([title, f"# base\n\n{found.base or '(none)'}", *map(_section, found.priors)]))
    if meaning := success_meaning(found.priors):
        say(f"\n{meaning}")
    say("\nNext: `glow log` shows how the library came to be.")


def _section(found: Prior) -> str:
    return f"# {found.name}\n\n{whole_text(found, for_a_diff=False)}\n\nSuccess: {success(found)}."


def diff(found: Diff, json: bool) -> None:
    if json:
        return data(found)
    if found.markdown:
        say(found.markdown)
        return note("Next: paste this into a pull request.")  # Not on stdout, which is the request's text.
    say(found.diff or f"No text differs between {found.old} and {found.new}.")
    judge = found.diff and "the draft" in (found.old, found.new)
    say("Next: " + ("`glow gate TASKS --agent A` judges it." if judge else "`glow log` gives the reasons."))


def why(found: Explanation, json: bool) -> None:
    if json:
        return data(found)
    say("\n".join(explanation(found)))
    command = "hone TASKS --agent A --meta" if found.family == META else f"edit {found.name}"
    change = f"`glow {command}` changes it, and `glow diff N` shows all that a version changed."
    say(f"\nNext: {change if found.lines else '`glow diff` shows the draft, and `glow log` every decision.'}")
