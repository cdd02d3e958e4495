"""How well a baskets model completes carts, for either recipe."""

from training.report import parts
from training.report.figures import Metrics, get_in, ranged, shown
from training.report.parts import Axis, Interval, Section, Tone

_METHODS: dict[str, tuple[str, Tone]] = {
    "shopper_known": ("Pannier, shopper known", "third"),
    "anonymous": ("Pannier, cart alone", "first"),
    "pair_rules": ("Pair rules", "muted"),
    "popularity": ("Best-sellers", "muted"),
}


def verdict(metrics: Metrics) -> str:
    own, popular, known = (
        get_in(metrics, name, "hit_rate", "value") for name in ("anonymous", "popularity", "shopper_known")
    )
    if own is None or popular is None:
        return "Its recommendations could not be measured: too few of the newest purchases have two items."
    said = f"It finds a missing item in its top ten {own:.0%} of the time; best-sellers alone, {popular:.0%}."
    return said if known is None else f"{said} With the shopper known, {known:.0%}."


def tiles(metrics: Metrics) -> dict[str, str]:
    return {
        "Later baskets tested": shown(get_in(metrics, "baskets"), ","),
        "NDCG@10, cart alone": shown(get_in(metrics, "anonymous", "ndcg", "value")),
        "NDCG@10, best-sellers": shown(get_in(metrics, "popularity", "ndcg", "value")),
        "Predicted over observed": shown(
            get_in(metrics, "anonymous", "predicted_over_observed", "value"), ".2f"
        ),
    }


def against_baselines(metrics: Metrics) -> Section:
    def estimates(measure: str) -> list[Interval]:
        return [
            Interval(name, *_figure(metrics, key, measure), tone) for key, (name, tone) in _METHODS.items()
        ]

    styles = {
        "hit_rate": ".0%",
        "recall": ".0%",
        "ndcg": ".3f",
        "coverage": ".0%",
        "predicted_over_observed": ".2f",
    }
    rows = (
        [name, *(ranged(*_figure(metrics, key, measure), style) for measure, style in styles.items())]
        for key, (name, _) in _METHODS.items()
    )
    audiences = [
        (_METHODS[key][0], get_in(metrics, key, "calibration"), _METHODS[key][1])
        for key in ("anonymous", "shopper_known")
    ]
    panels = [
        parts.intervals(
            "A missing item found",
            "Part of each later basket was shown, and ten items were asked for. This is how often at "
            "least one hidden item was among them. Whiskers are 95% intervals.",
            Axis("Hit rate@10", "percent"),
            estimates("hit_rate"),
        ),
        parts.intervals(
            "Quality of the order",
            "NDCG gives more for a hidden item near the top of the list, and 1 for a perfect list. Pair "
            "rules suggest what was most often bought with the cart's items.",
            Axis("NDCG@10"),
            estimates("ndcg"),
        ),
        parts.calibration("On the diagonal, an item given 20% is bought 20% of the time.", *audiences),
        parts.table(
            "All measures",
            "Recall is the share of a basket's hidden items that were found, and coverage the share of the "
            "catalogue that was ever recommended. Predicted over observed is 1 when "
            "the probabilities add up to what was really bought.",
            ["Method", "Hit rate@10", "Recall@10", "NDCG@10", "Coverage", "Predicted/observed"],
            rows,
        ),
    ]
    return Section("Against the baselines", panels)


def _figure(metrics: Metrics, method: str, measure: str) -> tuple[float | None, float | None, float | None]:
    figure = get_in(metrics, method, measure)
    return get_in(figure, "value"), get_in(figure, "low"), get_in(figure, "high")
