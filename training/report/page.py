"""Joins a version's findings with the console's styles and charts, in a file that needs nothing else."""

import base64
import hashlib
import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app.api.pages import CONSOLE
from training.report.figures import UNMEASURED, Metrics
from training.report.parts import ReportContent, Section, table

_DRAW = """
for (const place of document.querySelectorAll("[data-chart]")) {
  place.append(chart(JSON.parse(place.dataset.chart), place.dataset.title));
}
"""


def render(manifest: Metrics, content: ReportContent, warning: str | None) -> str:
    style, library, charts = (
        (CONSOLE / name).read_text("utf-8") for name in ("theme.css", "vendor/chart.umd.min.js", "charts.js")
    )
    script = charts + _DRAW
    sections = (
        Section(title, [panel for panel in panels if panel])
        for title, panels in (*content.sections, _provenance(manifest))
    )
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        manifest=manifest,
        verdict=content.verdict,
        warning=warning,
        tiles={label: figure for label, figure in content.tiles.items() if figure != UNMEASURED},
        sections=[section for section in sections if section.panels],
        style=style,
        library=library,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; "
        f"script-src {_hash(library)} {_hash(script)}",
    )


def _provenance(manifest: Metrics) -> Section:
    facts = {name: manifest[name] for name in ("recipe", "seed", "device", "train_seconds", "pannier")}
    facts |= {name: value for name, value in manifest["data"].items() if value is not None}
    settings: dict[str, object] = {}
    for name, value in manifest["config"].items():
        is_table = isinstance(value, dict)
        settings |= {f"{name}.{key}": inner for key, inner in value.items()} if is_table else {name: value}
    fact_rows = ([name, str(value)] for name, value in facts.items())
    setting_rows = ([name, json.dumps(value, ensure_ascii=False)] for name, value in settings.items())
    panels = [
        table("Data and run", "", ["Fact", "Value"], fact_rows, wide=False),
        table("Settings", "", ["Setting", "Value"], setting_rows, wide=False),
    ]
    return Section("How it was trained", panels)


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
