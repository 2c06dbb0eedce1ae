"""The methods that turn agents' logs into a draft."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from glow.api.base import PathLike, WorkspaceBase, check_count
from glow.api.options import Limits, checked
from glow.api.results import Consolidated, FamilySummary, RunCounts, StoredRun
from glow.errors import GlowError, WrongUsage
from glow.projects import project_of
from glow.records import Run
from glow.records.embedders import requests_of

if TYPE_CHECKING:
    from glow.evaluate.backtest import Backtest
    from glow.logs.collect import Collected
    from glow.logs.ingest import Ingested
    from glow.logs.judge import Judging


class FromLogs(WorkspaceBase):
    def ingest(
        self,
        logs: PathLike | Iterable[PathLike | Run | Mapping[str, Any]],
        *,
        format: str | None = None,
        outcomes: PathLike | None = None,
        project: PathLike | None = None,
    ) -> Ingested:
        """Scrub and store runs. `logs` are files, folders of them, or the runs themselves as dicts or `Run`.

        `format` is told from the content unless it is given. `outcomes` is a file of outcomes by id. With
        `project`, a folder, a repository's URL or a name, the runs are that project's, whatever their logs say.
        """
        from glow.logs.ingest import ingest
        from glow.logs.ingest.given import ingest_given
        from glow.logs.ingest.outcomes import join_outcomes
        from glow.progress import open_progress
        from glow.sources.outcomes import read_outcomes

        given = list(logs) if isinstance(logs, Iterable) and not isinstance(logs, str | Mapping | Run) else [logs]
        paths = [Path(each).expanduser() for each in given if isinstance(each, str | os.PathLike)]
        if 0 < len(paths) < len(given):
            raise WrongUsage("Give either paths or runs to one `ingest`.")
        known = read_outcomes(Path(outcomes)) if outcomes else None
        named = project_of(project) if project else None
        with closing(open_progress(self._shows_progress)) as bar:
            result = (
                ingest(self._parts, paths, format, lambda done, total: bar.bytes("Reading", done, total), named)
                if paths
                else ingest_given(self._parts, given, named)
            )
        if known is None:
            return result
        joined = join_outcomes(self._parts.runs, known, () if Path("-") in paths else paths)
        if known and not joined.joined and result.duplicates:  # They were first read from a copy elsewhere.
            joined = join_outcomes(self._parts.runs, known)
        return result.model_copy(update=dict(joined))

    def runs(self) -> Iterator[StoredRun]:
        """The stored runs, oldest first."""
        return (StoredRun(**dict(each.run), key=each.key) for each in self._parts.runs.stored())

    def count_runs(self) -> RunCounts:
        """How many runs are stored, by their outcomes."""
        from glow.logs.readers.turns import is_shortened

        counts = dict.fromkeys(RunCounts.model_fields, 0)
        for *_, run in self._parts.runs.stored():
            counts[{True: "passed", False: "failed", None: "unscored"}[run.passed]] += 1
            counts["inferred_passed"] += run.inferred_success is True
            counts["inferred_failed"] += run.inferred_success is False
            counts["shortened"] += is_shortened(run)
            counts["empty"] += run.passed is None and run.answer is None and not (run.steps or run.skill)
        return RunCounts(**counts)

    def judge(self, check: int = 30, **limits: Unpack[Limits]) -> Judging:
        """Ask the model to score the runs that have no outcome. It is first tested on `check` runs that have one."""
        from glow.api.session import paid_model, resumable
        from glow.execution.budget import Budget
        from glow.logs.judge import Judging, judge

        check_count("check", check, least=0)
        budget = Budget(**checked(Limits, limits))
        if not self.settings.model and self._parts.runs.all(most=1):
            advice = "set GLOW_MODEL, or give known outcomes to `glow ingest --outcomes`"
            raise GlowError(f"Judging needs a model: {advice}.")
        if not self.settings.model:
            return Judging(model="", judged=0, passed=0, unusable=0, agreement=None)
        with resumable():
            result = judge(self._parts.runs, paid_model(self._parts, budget), check, self.settings.run.workers)
        return result.model_copy(update={"usage": budget.usage})

    def consolidate(self, *, scheduler: str | None = None, **limits: Unpack[Limits]) -> Consolidated:
        """Turn the stored runs into a draft library. `scheduler` is the address of a Dask cluster to work on."""
        from glow.api.session import resumable, writer_model
        from glow.execution.budget import Budget
        from glow.execution.pools import open_pool
        from glow.progress import open_progress
        from glow.propose.consolidate import consolidate

        budget = Budget(**checked(Limits, limits))
        with resumable(), open_pool(1, scheduler) as pool, closing(open_progress(self._shows_progress)) as progress:
            library = consolidate(self._parts, writer_model(self._parts, budget), budget, pool, progress).library
        return Consolidated(families=len(library.priors), words=library.words, usage=budget.usage)

    def backtest(self, share: float = 0.5) -> Backtest:
        """Learn from the earlier `share` of each project's conversations, and see what the later would have been told.

        It runs no agent and no model, verifies nothing, and leaves the draft as it is.
        """
        from glow.evaluate.backtest import backtest

        if isinstance(share, bool) or not isinstance(share, int | float) or not 0 < share < 1:
            raise WrongUsage("`share` must be above 0 and below 1.")
        self._parts.eraser.follow_purges()
        return backtest(self._parts, self._parts.scrub_patterns.scrubbed_runs(), share)

    def families(self, plot: PathLike | None = None, *, live: bool = False) -> list[FamilySummary]:
        """The draft's families, or the live ones if there is no draft or `live` is set.

        `plot` is a PNG, SVG or PDF file to draw their map in.
        """
        parts = self._parts
        if plot and Path(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise WrongUsage("The file of a plot ends in .png, .svg or .pdf.")
        priors = ((None if live else parts.private_store.draft()) or parts.store.live()).library.priors
        if plot and priors:
            from glow.distill.families.plot import plot_families

            plot_families(priors, parts.embedder_for(requests_of(priors)), Path(plot))
        return [
            FamilySummary(
                **dict(prior),
                size=len(prior.members),
                tasks=[member.task_id for member in prior.members],
                falling=parts.falling(prior.family),
            )
            for prior in priors
        ]

    def collect(self, urls: str | Sequence[str]) -> Collected:
        """Fetch the feedback and runs that the servers at these addresses were sent."""
        from glow.logs.collect import collect

        return collect(self._parts, [urls] if isinstance(urls, str) else urls)
