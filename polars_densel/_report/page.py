"""Findings as one HTML file. The charts are SVG drawn here, so the page runs no script."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import vl_convert

from polars_densel._engine.source import LocalSource
from polars_densel._model.findings import SUSPICIOUS_RATIO, Findings, confusion_on
from polars_densel._model.model import Model
from polars_densel._select.request import Request
from polars_densel.plot._class_grids import COLUMNS, confusion_chart, pair_chart
from polars_densel.plot._densities import PANELS, density_chart
from polars_densel.plot._rankings import ranking_chart
from polars_densel.plot._text import shown

_MOST_LISTED = 60
_MOST_CLASSES_DRAWN = 40


def write_report(request: Request[Any], path: Path, model: Model | None) -> Path:
    source = LocalSource(request.frame)
    findings = Findings.of(source, request)
    target = findings.scores.task.target
    charts = _column_charts(findings) if findings.ranking.height else {}
    on_frame = None if model is None else confusion_on(source, target, model)
    if (
        model is not None
        and on_frame is not None
        and len(findings.scores.classes) <= _MOST_CLASSES_DRAWN
    ):
        charts |= {"validation": confusion_chart(model.validation)}
        charts |= {"on_frame": confusion_chart(on_frame)}
    page = _template().render(
        target=target,
        columns=len(source.schema),
        findings=findings,
        model=model,
        on_frame=on_frame,
        charts={name: _svg(chart) for name, chart in charts.items()},
        suspicious_ratio=SUSPICIOUS_RATIO,
        most_listed=_MOST_LISTED,
    )
    path.write_text(page, encoding="utf-8")
    return path


def _column_charts(findings: Findings) -> dict[str, alt.TopLevelMixin]:
    ranking = findings.ranking
    return {
        "ranking": ranking_chart(findings.ranked, findings.step),
        "densities": density_chart(findings.scores, ranking.head(PANELS)),
        "pairs": pair_chart(findings.pairs, ranking["feature"].head(COLUMNS).to_list()),
    }


def _svg(chart: alt.TopLevelMixin) -> str:
    return vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": shown, "number": _number}
    return environment.get_template("page.html")


def _number(value: float | None, form: str = ",.0f") -> str:
    return "undefined" if value is None else format(value, form)
