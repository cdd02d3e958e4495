"""Joins a version's findings with the console's styles and charts, in a file that needs nothing else."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app.catalogue import UNLISTED, Catalogue
from app.pages import CONSOLE
from app.plan import BASKETS
from app.standing import warning_of
from training.report import baskets, paper_baskets, propensity
from training.report.parts import UNMEASURED, Figures, Findings, Section, table

_DRAW = """
for (const place of document.querySelectorAll("[data-chart]")) {
  place.append(chart(JSON.parse(place.dataset.chart), place.dataset.title));
}
"""


def findings_of(manifest: Figures, items: Sequence[str], catalogue: Catalogue) -> Findings:
    """`items` is the version's vocabulary, into which its metrics may hold codes."""

    def name_of(item: str) -> str:
        return catalogue.get(item, UNLISTED).name or item

    metrics = manifest["metrics"]
    if manifest["kind"] != BASKETS:
        return propensity.findings(metrics)
    if manifest["recipe"] == "paper":
        return paper_baskets.findings(metrics, name_of)
    return baskets.findings(metrics, lambda code: name_of(items[code]))


def render(manifest: Figures, findings: Findings) -> str:
    style, library, charts = (
        (CONSOLE / name).read_text("utf-8") for name in ("theme.css", "vendor/chart.umd.min.js", "charts.js")
    )
    script = charts + _DRAW
    sections = (
        Section(title, [panel for panel in panels if panel])
        for title, panels in (*findings.sections, _provenance(manifest))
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
        verdict=findings.verdict,
        warning=warning_of(manifest),
        tiles={label: figure for label, figure in findings.tiles.items() if figure != UNMEASURED},
        sections=[section for section in sections if section.panels],
        style=style,
        library=library,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; "
        f"script-src {_hash(library)} {_hash(script)}",
    )


def _provenance(manifest: Figures) -> Section:
    facts = {name: manifest[name] for name in ("recipe", "seed", "device", "train_seconds", "pannier")}
    facts |= {name: value for name, value in manifest["data"].items() if value is not None}
    settings: dict[str, object] = {}
    for name, value in manifest["config"].items():
        settings |= (
            {f"{name}.{key}": inner for key, inner in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
    panels = [
        table(
            "Data and run",
            "",
            ["Fact", "Value"],
            ([name, str(value)] for name, value in facts.items()),
            wide=False,
        ),
        table(
            "Settings",
            "",
            ["Setting", "Value"],
            ([name, json.dumps(value, ensure_ascii=False)] for name, value in settings.items()),
            wide=False,
        ),
    ]
    return Section("How it was trained", panels)


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
