"""Priors as marked blocks in AGENTS.md or CLAUDE.md. The rest of that file stays byte for byte."""

import logging
import re
import stat
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from glow.export import Export, of_another_project
from glow.projects import project_key
from glow.records import Library, Prior, digest
from glow.records.escaping import for_host
from glow.records.skipped import skipped
from glow.store.files import write
from glow.store.skill_folder import to_bytes, to_text
from glow.text import one_line

log = logging.getLogger("glow")

_CODEX_READS = 32 * 1024
_LINE_START = r"(?:^|(?<=\ufeff))"


@dataclass(frozen=True)
class Block:
    """A kind of block. A file has at most one of each, so that one can be written without the other."""

    mark: str
    title: str
    entry: Callable[[Prior], str]
    list_title: tuple[str, ...] = ()
    """A line above the entries that are list items, which would otherwise go on with the list before them."""

    def find(self, text: str) -> re.Match[str] | None:
        begin = rf"{_LINE_START}<!-- {self.mark}:begin (?P<hash>\w+)(?: project (?P<project>\w+))? -->"
        return re.search(rf"{begin}\r?\n(?P<body>.*?)\r?\n<!-- {self.mark}:end -->", text, re.M | re.S)

    def body(self, base: str, priors: list[Prior]) -> str:
        parts = list(filter(None, [f"## {self.title}", base, *map(self.entry, priors)]))
        runs = groupby(parts, lambda part: part.startswith("- ") and "\n" not in part)
        texts = ("\n".join([*self.list_title, *run]) if is_list else "\n\n".join(run) for is_list, run in runs)
        return _escaped("\n\n".join(texts))


def _section(prior: Prior) -> str:
    when = one_line(prior.when)
    return f"### {prior.name}\n\n" + ("" if when in prior.text else f"When: {when}\n\n") + prior.text


def _item(prior: Prior) -> str:
    """No error brings a fix to the agent here, so it has to name that error."""
    text = prior.text.strip()
    if prior.error and prior.error not in text:
        text = f"After the error `{prior.error}`: {text}"
    return text if "\n" in text or text.startswith("- ") else f"- {text}"


SKILLS = Block("glow", "Skills", _section)
NOTES = Block("glow:notes", "Commands, rules and fixes", _item, ("Rules and fixes:",))
"""For standing priors and fixes, which an agent must have read before it can know that it needs them."""


def export_block(
    kind: Block, library: Library, path: Path, only: Container[str] | None, spared: Sequence[Prior]
) -> Export:
    """The opening mark holds the hash of the block, which shows an edit, and that of its priors' project.

    With `only`, the block gets the priors of these families, and keeps those that it holds already.
    A block for the project of a `spared` prior stays as it is.
    """
    old = to_text(path.read_bytes()) if path.exists() else ""
    block = kind.find(old)
    if block and (other := next((each for each in spared if project_key(each.project) == block["project"]), None)):
        return Export(skipped=[of_another_project(path, "its block", other)])
    base, priors = library.base, library.priors
    if only is not None:
        held = block["body"].replace("\r\n", "\n") if block else ""
        priors = [prior for prior in priors if prior.family in only or _escaped(kind.entry(prior)) in held]
        base = base if "base" in only or _escaped(base) in held else ""
    if manual := [prior.name for prior in priors if prior.is_manual]:
        log.warning("%s is loaded for every task, so these manual skills stay out: %s.", path, ", ".join(manual))
        priors = [prior for prior in priors if not prior.is_manual]
    if not (priors or block):
        return Export()
    if obstacle := _obstacle(kind, old, block):
        return Export(skipped=[skipped(path, obstacle)])
    body, end = kind.body(base, priors), "\r\n" if "\r\n" in old else "\n"
    project = next((f" project {project_key(prior.project)}" for prior in priors if prior.project), "")
    text = f"<!-- {kind.mark}:begin {digest(body)}{project} -->\n{body}\n<!-- {kind.mark}:end -->".replace("\n", end)
    count = len(priors) or int(bool(base.strip()))
    if block:
        before, after = old[: block.start()], old[block.end() :]
        new = before + text + after if count else _closed_up(before, after, end)
    else:
        new = old + end * (bool(old) + bool(old and not old.endswith("\n"))) + text + end
    if new == old:
        return Export(unchanged=count)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
    write(path, new)
    path.chmod(mode)
    if not count:
        log.info("Removed the block `%s` from %s, since the library has no prior for it now.", kind.title, path)
        return Export(removed=1)
    if path.name == "AGENTS.md" and len(to_bytes(new)) > _CODEX_READS:
        log.warning("%s is longer than the 32 KiB that Codex reads by default: --codex suits a large library.", path)
    if any(prior.files for prior in priors):
        log.warning("%s cannot hold the skills' scripts and references: folders can.", path)
    return Export(updated=count) if block else Export(added=count)


def _closed_up(before: str, after: str, end: str) -> str:
    """The text around a block, without the block's line and the blank line that set it apart."""
    after = after.removeprefix(end)
    if after:
        is_set_apart = before.endswith(end * 2) or not before.removeprefix("\ufeff")
        return before + (after.removeprefix(end) if is_set_apart else after)
    return before.removesuffix(end) if before.endswith(end * 2) else before


def _obstacle(kind: Block, text: str, block: re.Match[str] | None) -> str | None:
    if "\0" in text:
        return "it is not UTF-8 text"
    if len(re.findall(rf"{_LINE_START}<!-- {kind.mark}:(?:begin|end)\b", text, re.M)) != (2 if block else 0):
        return f"it must hold one `{kind.mark}:begin` mark and then one `{kind.mark}:end` mark, or neither"
    if block and digest(block["body"].replace("\r\n", "\n")) != block["hash"]:
        return "its block was edited since the export: move the edit outside the marks, and delete the block"
    return None


def _escaped(text: str) -> str:
    return for_host(text).replace("<!-- glow:", "<!-- glow :")
