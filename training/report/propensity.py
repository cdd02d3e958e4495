"""The findings of a propensity model, from stored history or from a table, for either recipe."""

from itertools import accumulate

from training.report.parts import (
    Axis,
    Estimate,
    Figures,
    Findings,
    Line,
    Panel,
    Point,
    Section,
    Tone,
    calibration,
    column,
    dig,
    intervals,
    lines,
    points,
    ranged,
    shown,
    table,
)
from training.report.segments import segments

_METHODS: dict[str, tuple[str, Tone]] = {
    "network": ("Pannier", "first"),
    "dropout_twin": ("The same with dropout", "third"),
    "logistic_regression": ("Logistic regression", "second"),
    "base_rate": ("Guessing", "muted"),
}
_CHARTED = ("network", "logistic_regression")
_MEASURES = {
    "pr_auc": "PR AUC",
    "log_loss": "Log loss",
    "top_decile_lift": "Top-tenth lift",
    "calibration_error": "Calibration error",
    "predicted_over_observed": "Predicted over observed",
}
_CURVES = {"training_loss": "Training loss", "held_out_loss": "Held-out loss", "held_out_auc": "Held-out AUC"}


def findings(metrics: Figures) -> Findings:
    own = dig(metrics, "network")
    tiles = {
        "Held-out cases": shown(dig(metrics, "held_out", "rows"), ","),
        "AUC": shown(dig(own, "auc")),
        "AUC, logistic regression": shown(dig(metrics, "logistic_regression", "auc")),
        "Predicted over observed": shown(dig(own, "predicted_over_observed"), ".2f"),
    }
    sections = [_against_baselines(metrics), _learning_curves(metrics), segments(metrics)]
    return Findings(_verdict(metrics), tiles, sections)


def _verdict(metrics: Figures) -> str:
    lift, positives, rows = (
        dig(metrics, *path)
        for path in (("network", "top_decile_lift"), ("held_out", "positives"), ("held_out", "rows"))
    )
    if None in (lift, positives, rows):
        return "Its accuracy could not be measured: the held-out cases all had one outcome."
    top, overall = f"{min(lift * positives / rows, 1):.0%}", f"{positives / rows:.0%}"
    if days := dig(metrics, "horizon_days"):
        return (
            f"Of the likeliest tenth of shoppers, {top} buy within {days} days; of all shoppers, {overall}."
        )
    outcome = f"{dig(metrics, 'label')} is {dig(metrics, 'positive')}"
    return f"In the likeliest tenth of rows, {outcome} {top} of the time; in all rows, {overall}."


def _against_baselines(metrics: Figures) -> Section:
    def estimate(key: str, name: str, tone: Tone) -> Estimate:
        low, high = dig(metrics, key, "auc_interval") or (None, None)
        return Estimate(name, dig(metrics, key, "auc"), low, high, tone)

    areas = [estimate(key, *method) for key, method in _METHODS.items()]
    rows = (
        [
            area.name,
            ranged(area.value, area.low, area.high),
            *(shown(dig(metrics, key, m)) for m in _MEASURES),
        ]
        for key, area in zip(_METHODS, areas, strict=True)
    )
    binned = [(_METHODS[key][0], dig(metrics, key, "calibration"), _METHODS[key][1]) for key in _CHARTED]
    panels = [
        intervals(
            "Telling the outcomes apart",
            "AUC is how often a positive case is ranked above a negative one. Whiskers are 95% intervals. "
            f"Held out: {dig(metrics, 'held_out', 'method')}.",
            Axis("AUC"),
            areas,
        ),
        calibration(
            "A point for each tenth of the cases. On the diagonal, 20% comes true 20% of the time.",
            *binned,
        ),
        lines(
            "ROC curve",
            "What a cut after each tenth of the ranking would catch, rightly and wrongly.",
            Axis("False positive rate", "percent"),
            Axis("True positive rate", "percent"),
            *(Line(name, _roc(bins), tone) for name, bins, tone in binned),
            Line("Guessing", [(0, 0), (1, 1)], "muted", dashed=True),
        ),
        lines(
            "Lift",
            "The rate of positives among the top so many, as a multiple of the rate among all.",
            Axis("Top share of the ranking", "percent"),
            Axis("Lift"),
            *(Line(name, _lift(bins), tone) for name, bins, tone in binned),
            Line("Guessing", [(0, 1), (1, 1)], "muted", dashed=True),
        ),
        table(
            "All measures",
            "The twin with dropout has a random mask in place of Pannier's cluster mask.",
            ["Method", "AUC", *_MEASURES.values()],
            rows,
        ),
    ]
    return Section("Against the baselines", panels)


def _from_the_top(bins: list[Figures] | None) -> list[tuple[float, float]]:
    """The cases and the positives above each cut. The bins are tenths of the ranking, lowest first."""
    sizes, rates = column(bins, "rows")[::-1], column(bins, "observed")[::-1]
    if None in sizes or None in rates:
        return []
    positives = (size * rate for size, rate in zip(sizes, rates, strict=True))
    cuts = list(zip(accumulate(sizes), accumulate(positives), strict=True))
    return cuts if cuts and 0 < cuts[-1][1] < cuts[-1][0] else []


def _roc(bins: list[Figures] | None) -> list[Point]:
    if not (cuts := _from_the_top(bins)):
        return []
    everyone, positives = cuts[-1]
    return [((cases - found) / (everyone - positives), found / positives) for cases, found in [(0, 0), *cuts]]


def _lift(bins: list[Figures] | None) -> list[Point]:
    if not (cuts := _from_the_top(bins)):
        return []
    everyone, positives = cuts[-1]
    return [(cases / everyone, found / cases * everyone / positives) for cases, found in cuts]


def _learning_curves(metrics: Figures) -> Section:
    def curve(key: str, title: str) -> Panel | None:
        masked, dropout = (
            points(dig(metrics, twin, "learning_curve"), "step", key) for twin in ("network", "dropout_twin")
        )
        series = Line("Cluster mask", masked), Line("Dropout", dropout, "third")
        return lines(
            title, "The cluster mask beside dropout, all else alike.", Axis("Step"), Axis(title), *series
        )

    return Section("Learning curves", [curve(key, title) for key, title in _CURVES.items()])
