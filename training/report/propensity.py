"""The findings of a propensity model, from stored history or from a table, for either recipe."""

from itertools import accumulate

from training.report import parts
from training.report.figures import Metrics, Point, column, get_in, points, ranged, shown
from training.report.parts import Axis, Bars, Interval, Line, Panel, ReportContent, Section, Tone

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


def content(metrics: Metrics) -> ReportContent:
    own = get_in(metrics, "network")
    tiles = {
        "Held-out cases": shown(get_in(metrics, "held_out", "rows"), ","),
        "AUC": shown(get_in(own, "auc")),
        "AUC, logistic regression": shown(get_in(metrics, "logistic_regression", "auc")),
        "Predicted over observed": shown(get_in(own, "predicted_over_observed"), ".2f"),
    }
    sections = [_against_baselines(metrics), _learning_curves(metrics), _segments(metrics)]
    return ReportContent(_verdict(metrics), tiles, sections)


def _verdict(metrics: Metrics) -> str:
    lift, positives, rows = (
        get_in(metrics, *path)
        for path in (("network", "top_decile_lift"), ("held_out", "positives"), ("held_out", "rows"))
    )
    if None in (lift, positives, rows):
        return "Its accuracy could not be measured: the held-out cases all had one outcome."
    top = f"{min(lift * positives / rows, 1):.0%}"
    overall = f"{positives / rows:.0%}"
    if days := get_in(metrics, "horizon_days"):
        return (
            f"Of the likeliest tenth of shoppers, {top} buy within {days} days; of all shoppers, {overall}."
        )
    outcome = f"{get_in(metrics, 'label')} is {get_in(metrics, 'positive')}"
    return f"In the likeliest tenth of rows, {outcome} {top} of the time; in all rows, {overall}."


def _against_baselines(metrics: Metrics) -> Section:
    def estimate(key: str, name: str, tone: Tone) -> Interval:
        low, high = get_in(metrics, key, "auc_interval") or (None, None)
        return Interval(name, get_in(metrics, key, "auc"), low, high, tone)

    areas = [estimate(key, *method) for key, method in _METHODS.items()]
    rows = (
        [
            area.name,
            ranged(area.value, area.low, area.high),
            *(shown(get_in(metrics, key, m)) for m in _MEASURES),
        ]
        for key, area in zip(_METHODS, areas, strict=True)
    )
    binned = [(_METHODS[key][0], get_in(metrics, key, "calibration"), _METHODS[key][1]) for key in _CHARTED]
    panels = [
        parts.intervals(
            "Telling the outcomes apart",
            "AUC is how often a positive case is ranked above a negative one. Whiskers are 95% intervals. "
            f"Held out: {get_in(metrics, 'held_out', 'method')}.",
            Axis("AUC"),
            areas,
        ),
        parts.calibration(
            "A point for each tenth of the cases. On the diagonal, 20% comes true 20% of the time.",
            *binned,
        ),
        parts.lines(
            "ROC curve",
            "What a cut after each tenth of the ranking would catch, rightly and wrongly.",
            Axis("False positive rate", "percent"),
            Axis("True positive rate", "percent"),
            *(Line(name, _roc(bins), tone) for name, bins, tone in binned),
            Line("Guessing", [(0, 0), (1, 1)], "muted", dashed=True),
        ),
        parts.lines(
            "Lift",
            "The rate of positives among the top so many, as a multiple of the rate among all.",
            Axis("Top share of the ranking", "percent"),
            Axis("Lift"),
            *(Line(name, _lift(bins), tone) for name, bins, tone in binned),
            Line("Guessing", [(0, 1), (1, 1)], "muted", dashed=True),
        ),
        parts.table(
            "All measures",
            "The paper recipe's twin with dropout has a random mask in place of the cluster mask.",
            ["Method", "AUC", *_MEASURES.values()],
            rows,
        ),
    ]
    return Section("Against the baselines", panels)


def _from_the_top(bins: list[Metrics] | None) -> list[tuple[float, float]]:
    """The cases and the positives above each cut. The bins are tenths of the ranking, lowest first."""
    sizes = column(bins, "rows")[::-1]
    rates = column(bins, "observed")[::-1]
    if None in sizes or None in rates:
        return []
    positives = (size * rate for size, rate in zip(sizes, rates, strict=True))
    cuts = list(zip(accumulate(sizes), accumulate(positives), strict=True))
    return cuts if cuts and 0 < cuts[-1][1] < cuts[-1][0] else []


def _roc(bins: list[Metrics] | None) -> list[Point]:
    if not (cuts := _from_the_top(bins)):
        return []
    everyone, positives = cuts[-1]
    return [((cases - found) / (everyone - positives), found / positives) for cases, found in [(0, 0), *cuts]]


def _lift(bins: list[Metrics] | None) -> list[Point]:
    if not (cuts := _from_the_top(bins)):
        return []
    everyone, positives = cuts[-1]
    return [(cases / everyone, found / cases * everyone / positives) for cases, found in cuts]


def _learning_curves(metrics: Metrics) -> Section:
    def curve(key: str, title: str) -> Panel | None:
        masked, dropout = (
            points(get_in(metrics, twin, "learning_curve"), "step", key)
            for twin in ("network", "dropout_twin")
        )
        series = Line("Cluster mask", masked), Line("Dropout", dropout, "third")
        note = "The cluster mask beside dropout, all else alike." if dropout else "With the cluster mask."
        return parts.lines(title, note, Axis("Step"), Axis(title), *series)

    return Section("Learning curves", [curve(key, title) for key, title in _CURVES.items()])


def _segments(metrics: Metrics) -> Section:
    profiles = get_in(metrics, "segments") or []
    from_history = bool(get_in(metrics, "horizon_days"))
    names = [f"Segment {cluster}" for cluster in column(profiles, "cluster")]
    rate = "Purchase rate" if from_history else "Positive rate"

    def row(name: str, profile: Metrics) -> list[str]:
        features = (profile["description"] or "").replace("); ", ")\n")
        figures = (
            shown(profile[key], style)
            for key, style in (("size", ","), ("share", ".0%"), ("purchase_rate", ".0%"))
        )
        # A user's own columns keep their names.
        return [name, *figures, features.replace("_", " ") if from_history else features]

    panels = [
        parts.bars(
            "Size",
            "Each answer's cluster is one of these segments.",
            names,
            Axis("Share of cases", "percent"),
            Bars("Share", column(profiles, "share"), "third"),
            flat=True,
        ),
        parts.bars(
            rate,
            "As observed in the newest training examples.",
            names,
            Axis(rate, "percent"),
            Bars(rate, column(profiles, "purchase_rate")),
            flat=True,
        ),
        parts.table(
            "Profiles",
            "The features that set each apart, against those of all cases.",
            ["Segment", "Cases", "Share", rate, "What sets it apart"],
            map(row, names, profiles),
        ),
    ]
    return Section("Segments", panels)
