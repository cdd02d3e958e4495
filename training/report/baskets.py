"""The findings of a default baskets model: its recommender, then its generator."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from training.report import parts, recommendations
from training.report.figures import Metrics, get_in, shown
from training.report.parts import Axis, Bars, ReportContent, Section

_SAMPLES = {
    "generated": "Generated",
    "training_baskets": "Real training baskets",
    "independent_items": "Items drawn independently",
}
_MEASURES = {
    "detector_auc": "Detector AUC",
    "size_ks": "Size distance (KS)",
    "item_correlation": "Item correlation",
    "pair_correlation": "Pair correlation",
}
_CHARTED_ITEMS = 12


def content(metrics: Metrics, name_of_code: Callable[[int], str]) -> ReportContent:
    curves = [
        parts.learning_curve(
            "The recommender",
            "The auto-encoder's training loss in restoring hidden items, less that of popularity alone. It "
            "takes in newer orders as it goes, so the loss may jump.",
            get_in(metrics, "learning_curve"),
        ),
        parts.learning_curve(
            "The generator",
            "Training stops when the loss on held-out baskets no longer falls, and keeps the best step.",
            get_in(metrics, "synthetic", "learning_curve"),
        ),
    ]
    sections = [
        recommendations.against_baselines(metrics),
        Section("Learning curves", curves),
        _synthetic(get_in(metrics, "synthetic"), name_of_code),
    ]
    return ReportContent(recommendations.verdict(metrics), recommendations.tiles(metrics), sections)


def _synthetic(figures: Metrics | None, name_of_code: Callable[[int], str]) -> Section:
    def pair(key: str, most: int | None = None) -> list[Bars]:
        real, made = ((get_in(figures, sample, key) or [])[:most] for sample in ("held_out", "generated"))
        return [Bars("Real", real, "muted"), Bars("Generated", made)]

    def both(key: str, style: str) -> str:
        real, made = (shown(get_in(figures, sample, key), style) for sample in ("held_out", "generated"))
        return f"{made} generated, {real} real"

    sizes = pair("size_shares")
    used = max((at + 1 for one in sizes for at, share in enumerate(one.values) if share), default=0)
    best_sellers = [name_of_code(code) for code in (get_in(figures, "top_items") or [])[:_CHARTED_ITEMS]]
    share = Axis("Share of baskets", "percent")
    panels = [
        parts.bars(
            "Basket sizes",
            f"Mean items a basket: {both('mean_size', '.1f')}. The real ones were held out of training.",
            _size_labels(get_in(figures, "size_bins") or [])[:used],
            share,
            *pair("size_shares", used),
        ),
        parts.bars(
            "Best-sellers",
            "How often each is in a basket.",
            best_sellers,
            share,
            *pair("top_item_shares", _CHARTED_ITEMS),
            flat=True,
        ),
        parts.table(
            "Likeness to held-out baskets",
            "A detector with an AUC of 0.5 cannot tell them apart. Real training baskets are the best that "
            "can be had; independent items need no model. Large baskets that nearly copy a training "
            f"basket: {both('near_copies', '.1%')}.",
            ["Baskets", *_MEASURES.values()],
            (
                [name, *(shown(get_in(figures, key, measure)) for measure in _MEASURES)]
                for key, name in _SAMPLES.items()
            ),
        ),
    ]
    return Section("Generated against real baskets", panels)


def _size_labels(edges: Sequence[int]) -> list[str]:
    return [
        f"{low}+" if after is None else str(low) if after == low + 1 else f"{low}-{after - 1}"
        for low, after in zip_longest(edges, edges[1:])
    ]
