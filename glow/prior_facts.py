"""A prior's success, its scope and its whole text, as people read them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from glow.figures import counted, percent
from glow.records import Prior, as_text
from glow.text import one_line


class HasSuccess(Protocol):
    """A prior, or a summary of its family."""

    @property
    def success_rate(self) -> float | None: ...
    @property
    def scored_runs(self) -> int: ...
    @property
    def nearby_failures(self) -> int: ...
    @property
    def model_judged(self) -> bool: ...


def success(prior: HasSuccess) -> str:
    """From the share that passed with the nearby failures to the share without them."""
    rate, runs, figure = prior.success_rate, prior.scored_runs, percent(prior.success_rate)
    if rate is not None and not runs:
        figure = f"at most {figure}"  # It was stored without the failures of tasks in no family.
    elif rate is not None:
        most = percent(round(rate * runs) / (runs - prior.nearby_failures))
        figure += f"{f' to {most}' * (most != figure)} of {counted(runs, 'run')}"
    return figure + " (model-judged)" * prior.model_judged


def success_meaning(priors: Sequence[HasSuccess]) -> str:
    """Empty where none of them has a figure."""
    meaning = "Success is the share of a family's past runs that passed. Whether its prior helps is for `glow eval`."
    if any(prior.nearby_failures for prior in priors):
        meaning += " The low end of a range also counts like tasks that were never solved, and are in no family."
    return meaning if any(prior.success_rate is not None for prior in priors) else ""


def scope(prior: Prior) -> list[str]:
    """Where and when it is served, a line each. Empty where that is for like requests, anywhere."""
    return [
        *[f"Project: {one_line(prior.project or '')}"] * bool(prior.project),
        *["Served with every request"] * prior.standing,
        *[f"Served after the error: {one_line(prior.error)}"] * bool(prior.error),
    ]


def whole_text(prior: Prior, for_a_diff: bool = True) -> str:
    """With all else that an import, screening or feedback brings. In a diff, a hash shows that its cues changed."""
    front = {"description": prior.when, **prior.front_matter} if prior.imported else {}
    lines = [*scope(prior), *(f"{key}: {as_text(value)}" for key, value in front.items())]
    lines += [f"File {name}: {file.hash[:12]}{', executable' * file.executable}" for name, file in prior.files.items()]
    routing = [f"Routing, {kind}: {one_line(text)}" for kind, texts in prior.routing.items() for text in sorted(texts)]
    following = ["Followed step by step" + f", with the cues {cues[:12]}" * for_a_diff for cues in prior.following_hash]
    return "\n\n".join(filter(None, ["\n".join(lines), prior.text, "\n".join([*following, *routing])]))
