"""Reading the bundles of older formats as the current one."""

from dataclasses import replace

import numpy as np

from app.artifacts.bundle import Bundle
from app.catalogue import UNLISTED, is_custom
from app.clock import NO_GAPS

FORMAT = 2
_SALES_A_BUYER_OF_A_TEXT = 4
"""A customer may order a line of their own again and again."""


def upgraded(bundle: Bundle, stored_format: int, kind: str | None) -> Bundle:
    return _baskets_from_format_1(bundle) if stored_format == 1 and kind == "baskets" else bundle


def _baskets_from_format_1(bundle: Bundle) -> Bundle:
    """It counted no buyers, so an item's sales stand in for them, and no pair is known to be shared."""
    sales = np.diff(bundle.parts["amounts"].arrays["starts"])  # counted up to 32
    typed = [is_custom(item, UNLISTED) for item in bundle.values["items"]]
    buyers = np.where(typed, sales // _SALES_A_BUYER_OF_A_TEXT, sales)
    bundle = _with(bundle, buyers=buyers, dormant=np.zeros(len(sales), bool))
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
