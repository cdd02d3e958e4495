"""Reading the bundles of older formats as the current one."""

from dataclasses import replace

import numpy as np

from app.artifacts.bundle import Bundle
from app.clock import NO_GAPS

FORMAT = 2


def upgraded(bundle: Bundle, stored_format: int, kind: str | None) -> Bundle:
    return _baskets_from_format_1(bundle) if stored_format == 1 and kind == "baskets" else bundle


def _baskets_from_format_1(bundle: Bundle) -> Bundle:
    """It counted no buyers, so an item's sales stand in for them, and no pair is known to be shared."""
    sales = np.diff(bundle.parts["amounts"].arrays["starts"])  # counted up to 32
    bundle = _with(bundle, buyers=sales, dormant=np.zeros(len(sales), bool))
    if "paper" in bundle.parts:
        return bundle
    recommender = bundle.parts["recommender"]
    links = recommender.parts["evidence"].arrays["neighbours"]
    parts = {
        "recommender": _with(recommender, shared=np.zeros(len(links), bool)),
        "generator": _with(bundle.parts["generator"], edges=NO_GAPS.edges, skipped=NO_GAPS.skipped),
    }
    return replace(bundle, parts={**bundle.parts, **parts})


def _with(bundle: Bundle, **arrays: np.ndarray) -> Bundle:
    return replace(bundle, arrays={**bundle.arrays, **arrays})
