"""An evaluation as one HTML page that loads nothing."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from glow.figures import percent, points
from glow.workflows.evaluate import Evaluation


def write_report(result: Evaluation, path: Path) -> None:
    pages = Environment(loader=PackageLoader("glow.workflows"), autoescape=True, undefined=StrictUndefined)
    ends = [end for arm in result.arms.values() for end in arm.ci]
    page = pages.get_template("report.html").render(
        result=result, low=min(-0.05, *ends), high=max(0.05, *ends), percent=percent, points=points
    )
    path.write_text(page, encoding="utf-8")
