"""What a report is made of. A panel with nothing to show is None."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from training.report.figures import UNMEASURED, Metrics, Point, points

Unit = Literal["number", "percent"]
Tone = Literal["first", "second", "third", "muted"]


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    chart: dict[str, Any] | None = None
    """As the console's charts.js takes it."""
    table: Sequence[Sequence[str]] | None = None
    """The first row is the header."""
    wide: bool = False


class Section(NamedTuple):
    title: str
    panels: Sequence[Panel | None]


class ReportContent(NamedTuple):
    verdict: str
    tiles: Mapping[str, str]
    """From a label to a headline figure."""
    sections: Sequence[Section]


class Axis(NamedTuple):
    title: str
    unit: Unit = "number"


class Bars(NamedTuple):
    name: str
    values: Sequence[float | None]
    tone: Tone = "first"


class Line(NamedTuple):
    name: str
    points: Sequence[Point]
    tone: Tone = "first"
    dashed: bool = False


class Interval(NamedTuple):
    name: str
    value: float | None
    low: float | None
    high: float | None
    tone: Tone


def bars(
    title: str, note: str, labels: Sequence[str], axis: Axis, *series: Bars, flat: bool = False
) -> Panel | None:
    """`flat` bars lie on their side, which leaves room for names."""
    drawn = [one._asdict() for one in series if any(value is not None for value in one.values)]
    chart = {"type": "bars", "flat": flat, "labels": list(labels), "axis": axis._asdict(), "series": drawn}
    return Panel(title, note, chart) if drawn and labels else None


def intervals(title: str, note: str, axis: Axis, estimates: Iterable[Interval]) -> Panel | None:
    drawn = [estimate._asdict() for estimate in estimates if estimate.value is not None]
    chart = {"type": "intervals", "axis": axis._asdict(), "estimates": drawn}
    return Panel(title, note, chart) if drawn else None


def lines(title: str, note: str, x: Axis, y: Axis, *series: Line) -> Panel | None:
    """A muted line is a baseline, and is not worth a chart by itself."""
    whole = (line._replace(points=[point for point in line.points if None not in point]) for line in series)
    drawn = [line for line in whole if line.points]
    chart = {"type": "lines", "x": x._asdict(), "y": y._asdict(), "series": [one._asdict() for one in drawn]}
    return Panel(title, note, chart) if any(line.tone != "muted" for line in drawn) else None


def table(
    title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]], *, wide: bool = True
) -> Panel | None:
    kept = [row for row in rows if set(row[1:]) != {UNMEASURED}]
    return Panel(title, note, table=[header, *kept], wide=wide) if kept else None


def learning_curve(title: str, note: str, curve: Sequence[Metrics] | None) -> Panel | None:
    held_out = Line("Held out", points(curve, "step", "held_out_loss"))
    training = Line("Training", points(curve, "step", "training_loss"), "second")
    return lines(title, note, Axis("Step"), Axis("Loss"), held_out, training)


def calibration(note: str, *series: tuple[str, Sequence[Metrics] | None, Tone]) -> Panel | None:
    """Each series has bins with a predicted and an observed rate."""
    drawn = [Line(name, points(bins, "predicted", "observed"), tone) for name, bins, tone in series]
    top = max((value or 0 for line in drawn for point in line.points for value in point), default=0)
    ideal = Line("Perfect", [(0, 0), (top, top)], "muted", dashed=True)
    return lines(
        "Calibration", note, Axis("Predicted", "percent"), Axis("Observed", "percent"), *drawn, ideal
    )
