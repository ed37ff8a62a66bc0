"""Findings as one HTML file. The charts are SVG drawn here, so the page runs no script."""

from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import vl_convert

from polars_densel._columns.wording import percent
from polars_densel._density.pairs import Pairs, hardest_pairs
from polars_densel._engine.source import LocalSource
from polars_densel._model.model import Model
from polars_densel._report.findings import Findings, confusion_on
from polars_densel._select.request import Request
from polars_densel.plot._class_grids import COLUMNS, PAIRS, confusion_chart, pair_chart
from polars_densel.plot._cutoffs import cutoff_chart
from polars_densel.plot._densities import DensityPanels
from polars_densel.plot._layout import side_by_side, stacked, titled
from polars_densel.plot._rankings import ranking_chart
from polars_densel.plot._rates import rate_note, rate_panel
from polars_densel.plot._text import brief, shown

_MOST_LISTED = 100
_OPEN_PANELS = 3
_CHART_WIDTH, _DENSITY_WIDTH = 850, 440


def write_report(request: Request[Any], path: Path, model: Model | None) -> Path:
    source = LocalSource(request.frame)
    findings = Findings.of(source, request, model)
    scores, ranking = findings.scores, findings.ranking
    charts: dict[str, alt.TopLevelMixin] = {}
    pairs: Pairs | None = None
    if ranking.height:
        charts["ranking"] = ranking_chart(findings.ranked, findings.step, scores.classes)
        if len(scores.classes) > 2 and not scores.classes.bands:
            best = ranking["feature"].head(COLUMNS).to_list()
            pairs = hardest_pairs(scores, findings.step.rule.nominal, best, PAIRS)
            charts["pairs"] = pair_chart(pairs, scores)
    left_out: list[str] = []
    if findings.explained.height:
        panels = DensityPanels.of(scores, findings.explained)
        charts, left_out = charts | _explanations(findings, panels), panels.left_out
    on_frame = None
    if model is not None:
        on_frame = confusion_on(source, model, scores.problem.roles)
        charts["validation"] = confusion_chart(model.validation)
        charts["on_frame"] = confusion_chart(on_frame)
        if model._cutoffs is not None:
            charts["cutoffs"] = cutoff_chart(model._cutoffs[1])
    page = _template().render(
        target=scores.problem.target,
        columns=len(source.schema),
        findings=findings,
        notable=scores.classes.notable,
        pairs=pairs,
        left_out=left_out,
        model=model,
        flagged=model._cutoffs[0] if model and model._cutoffs else None,
        on_frame=on_frame,
        charts={name: _svg(chart) for name, chart in charts.items()},
        most_listed=_MOST_LISTED,
    )
    path.write_text(page, encoding="utf-8")
    return path


def _explanations(findings: Findings, panels: DensityPanels) -> dict[str, alt.TopLevelMixin]:
    """A row for each column, with its rates beside its densities: the first few, and the rest."""
    classes, rows = findings.scores.classes, []
    for name, (densities, note) in panels.charts(_DENSITY_WIDTH).items():
        rates = findings.rates[name]
        code = rates.telling_class(classes)
        sides = (
            titled([rate_panel(rates, code)], brief(name), rate_note(rates, classes, code)),
            titled(densities, " ", note),
        )
        rows.append(side_by_side(sides, spacing=40))
    parts = {"why": rows[:_OPEN_PANELS], "more": rows[_OPEN_PANELS:]}
    return {
        key: stacked([panels.key(_CHART_WIDTH), *part], spacing=18)
        for key, part in parts.items()
        if part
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
    environment.filters |= {"shown": shown, "number": _number, "percent": _percent}
    return environment.get_template("page.html")


def _number(value: float | None, form: str = ",.0f") -> str:
    return "undefined" if value is None else format(value, form)


def _percent(share: float | None) -> str:
    return "undefined" if share is None else percent(share)
