"""`glow health` as people read it."""

from glow import Health, PriorHealth
from glow.cli.output import data, say, table
from glow.figures import counted, percent
from glow.text import one_line

_HARMFUL = (
    "Harmful means clearly below the requests that matched no family. Those may be easier, "
    "so only a gate or a trial can show that the prior is the cause."
)


def health(found: Health, json: bool) -> None:
    if json:
        return data(found)
    say(f"{_summary(found)}\n")
    only_standing = _only_standing(found)
    if shown := [row for row in found.families if row.family or not only_standing]:
        rows = ([_name(row, found), row.recalls, _feedback(row), _recent(row), _findings(row)] for row in shown)
        table(["Prior", "Recalls", "Feedback", "Recent success [95%]", "Findings"], rows, whole={"Prior"})
        say()
    if told := [row for row in found.families if (row.steps, row.errors, row.tokens) != (None, None, None)]:
        rows = ([_name(row, found), _mean(row.steps, 1), _mean(row.errors, 1), _mean(row.tokens, 0)] for row in told)
        table(["Mean for an episode", "Steps", "Errors", "Tokens"], rows, whole={"Mean for an episode"})
        say()
    if any(row.harmful for row in found.families):
        say(f"{_HARMFUL}\n")
    if found.unmatched and not only_standing:
        rows = ([gap.size, "\n".join(map(one_line, [gap.instruction, *gap.others[:2]]))] for gap in found.unmatched)
        table(["Recalls", "Matched no family, such as"], rows)
        say()
    if found.archived:
        say(f"Archived: {', '.join(found.archived)}. `glow restore NAME` brings one back.")
    if found.recalls and only_standing:
        say("Next: `glow ingest PATH` and `glow consolidate` learn from newer conversations.")
    elif found.recalls or any(row.redundant_with for row in found.families):
        say("Next: `glow health --propose` drafts what this calls for.")
    else:
        say("Next: `glow serve` logs recalls and their feedback.")


def _only_standing(found: Health) -> bool:
    """Then no request can match a family, and that none did says nothing."""
    return {row.standing for row in found.families if row.family} == {True}


def _summary(found: Health) -> str:
    if not found.recalls:
        return "No recall has been logged, so nothing is known of use or success."
    counts = f"{counted(found.recalls, 'recall')}, {found.feedback:,} with feedback"
    if _only_standing(found):
        return f"{counts}. These priors are standing: they come with every request in their project."
    has_standing = found.fallback_rate and any(row.standing and row.recalls for row in found.families)
    all_the_same = " A project's standing priors came all the same." if has_standing else ""
    return f"{counts}; {percent(found.fallback_rate)} matched no family.{all_the_same}"


def _name(row: PriorHealth, found: Health) -> str:
    if row.name in found.archived:
        return f"{row.name} (archived)"
    if row.former:
        return f"{row.former.name} (of version {row.former.version})"
    if not row.family:
        return "(all)" if _only_standing(found) else "(no family)"
    return row.name or f"({row.family}, not live)"


def _feedback(row: PriorHealth) -> str:
    return f"{row.feedback}" + f" ({row.inferred} inferred)" * bool(row.inferred)


def _mean(mean: float | None, digits: int) -> str:
    return "unknown" if mean is None else f"{mean:,.{digits}f}"


def _recent(row: PriorHealth) -> str:
    if not row.recent:
        return "unknown"
    low, high = map(percent, row.recent.ci)
    return f"{percent(row.recent.score)} [{low}, {high}] of {row.recent.outcomes}"


def _findings(row: PriorHealth) -> str:
    found = [
        "harmful" * row.harmful,
        "stale" * row.stale,
        f"falling from {percent(row.falling.older)} to {percent(row.falling.recent)}" if row.falling else "",
        f"redundant with {row.redundant_with}" if row.redundant_with else "",
        "pinned" * row.pinned,
    ]
    return ", ".join(filter(None, found))
