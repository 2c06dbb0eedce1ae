"""What `doctor`, `clean` and `forget` print."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from glow.cli.output import data, note, say
from glow.cli.views.start import starter_arguments
from glow.figures import counted, listed

if TYPE_CHECKING:
    from glow import Check, Checkup, Cleaned, Forgotten

_YOURS = "Git history, backups, exported skills and the original logs keep their copies: those are yours to clean."


def check_line(check: Check, json: bool) -> None:
    """Each line comes as its check ends, since some take long."""
    if not json:
        say(f"{check.status:8}{check.name:10}{check.detail}")
        if check.warning:
            say(f"{'warning':8}{check.name:10}{check.warning}")


def no_error(
    result: Checkup,
    home: Path,
    has_library: bool,
    tasks: Path | None,
    columns: list[str],
    agent: str | None,
    verify: str | None,
) -> None:
    words = [str(tasks or "TASKS"), "--agent", agent or "A", *(["--verify", verify] if verify else [])]
    words += [f"--column={each}" for each in columns]
    if not (tasks or agent) and all((home / name).exists() for name in ("tasks.jsonl", "agent.py")):
        words = starter_arguments(home)
    step = shlex.join(["glow", "learn", *words])
    if not tasks and has_library:
        step = "`glow recall TEXT` prints the prior for an instruction, and `glow serve` answers over HTTP."
    warns = any(check.warning for check in result.checks)
    say(f"{'Every part ran, but see the warnings.' if warns else 'Nothing is wrong.'}\nNext: {step}")


def cleaned(result: Cleaned, json: bool) -> None:
    if json:
        return data(result)
    removed, freed = ("Would remove", "Would free") if result.dry_run else ("Removed", "Freed")
    sizes = {"library/": result.library_bytes, "indexes/": result.index_bytes, "the caches": result.cache_bytes}
    places = [f"{_in_units(size)} in {place}" for place, size in sizes.items() if size]
    versions = f"{counted(len(result.versions), 'version')}: {listed(list(map(str, result.versions)))}"
    lines = [f"{removed} {versions}."] * bool(result.versions)
    lines += [f"Version {each.version} stays, since {each.reason}." for each in result.spared]
    lines += [f"{freed} {', '.join(places)}." if places else "There is nothing to clear out."]
    if result.waiting:
        lines += [f"Left {counted(result.waiting, 'file')} that a copy may be bringing: clean again in a minute."]
    say("\n".join(lines + ["Next: the same command without --dry-run."] * (result.dry_run and bool(places))))


def _in_units(size: int) -> str:
    unit, name = next(each for each in ((10**9, "GB"), (10**6, "MB"), (1000, "kB"), (1, "B")) if size >= each[0])
    return f"{round(size / unit, 1):g} {name}"


def forgotten(result: Forgotten, json: bool) -> None:
    if not json:
        return say("\n".join(_account(result)))
    data(result)
    if result.purged and not result.dry_run:
        note(_YOURS)


def _account(result: Forgotten) -> list[str]:
    if not (result.forgotten or result.instructions or result.scrubbed or result.priors or result.versions):
        return ["No stored run or logged instruction fits.", "Next: `glow runs` lists the runs."]
    forgot, scrubbed = ("Would forget", "Would scrub") if result.dry_run else ("Forgot", "Scrubbed")
    logged = f" and {counted(result.instructions, 'logged instruction')}" * bool(result.instructions)
    lines = [f"{forgot} {counted(result.forgotten, 'run')}{logged}."] * bool(result.forgotten or result.instructions)
    lines += [f"{scrubbed} {counted(result.scrubbed, 'stored run')} again."] * bool(result.scrubbed)
    lines += [f"Priors that drew on what was chosen: {listed(result.priors) or 'none'}."]
    if result.removed:
        removes = "Removed" if result.purged and not result.dry_run else "A purge removes"
        lines += [f"{removes} {listed(result.removed)}, which no run here remains to rebuild."]
    if result.recounted:
        counts = "Counted" if result.purged and not result.dry_run else "A purge counts"
        lines += [f"{counts} the priors' success again in {counted(len(result.recounted), 'version')}."]
    versions = f"version{'s' * (len(result.versions) > 1)} {listed(list(map(str, result.versions)))}"
    if result.dry_run:
        lines += [f"Their text is in {versions}, which --purge rebuilds."] * bool(result.versions)
        return [*lines, "Next: the same command without --dry-run."]
    if result.versions and not result.purged:
        return [*lines, f"Their text is still in {versions}.", "Next: the same command with --purge takes it out."]
    lines += [f"Rebuilt {versions} from the runs that remain, now unverified."] * bool(result.versions)
    return [*lines, *[_YOURS] * result.purged, "Next: `glow consolidate` drafts a library from the runs that remain."]
