"""The names and order of everything that the ranker reads. No feature is negative.

A version stores these names, so one that was trained before a feature was added still loads.
"""

PAIR_FEATURES = ("ease", "confidence", "share", "recent", "latest", "lift", "reverse", "similarity")
"""Of a pair of items. Each is pooled over the cart, as a sum and a peak, and over a shopper's favourites."""
DEMAND = ("forecast", "rate", "rate_30", "rate_7", "rate_2", "small_rate")
ITEM_FEATURES = (*DEMAND, "basket_size", "price", "markdown", "repurchase", "gap")
"""Of the candidate itself."""
CART = ("size", "smallness", "cohesion")
HISTORY_FEATURES = ("own_rate", "own_60", "own_14", "overlap", "own_count", "own_days", "own_visits", "due")
"""Of the candidate in this shopper's history."""
SHOPPER = ("visits", "usual_size", "away", "familiar", "loyalty", "pace")

POOLED = tuple(f"{pooling}_{name}" for pooling in ("sum", "peak") for name in PAIR_FEATURES)
TASTE = tuple(f"taste_{name}" for name in PAIR_FEATURES)
ANONYMOUS = ("prior", "dae", *POOLED, *ITEM_FEATURES, *CART)
FEATURES = (*ANONYMOUS, "taste_dae", *TASTE, *HISTORY_FEATURES, *SHOPPER)

PAIR_COUNT, ITEM_COUNT, CART_COUNT, SHOPPER_COUNT = map(len, (PAIR_FEATURES, ITEM_FEATURES, CART, SHOPPER))
EASE, CONFIDENCE, SHARE, RECENT, LATEST, LIFT, REVERSE, SIMILARITY = range(PAIR_COUNT)
FORECAST, RATE, BASKET_SIZE, PRICE, GAP = map(
    ITEM_FEATURES.index, ("forecast", "rate", "basket_size", "price", "gap")
)
SIZE, SMALLNESS, COHESION = range(CART_COUNT)
VISITS, USUAL_SIZE, AWAY, FAMILIAR, LOYALTY, PACE = range(CART_COUNT, CART_COUNT + SHOPPER_COUNT)
"""A request's context is CART followed by SHOPPER."""

PRIOR, DAE, TASTE_DAE = map(FEATURES.index, ("prior", "dae", "taste_dae"))
AT_POOLED, AT_ITEM, AT_CART, AT_TASTE, AT_SHOPPER = (
    FEATURES.index(names[0]) for names in (POOLED, ITEM_FEATURES, CART, TASTE, SHOPPER)
)

# A row of the `Accumulator` is POOLED, TASTE and HISTORY_FEATURES.
SUMS, PEAKS, TASTES, OWN = range(0, 4 * PAIR_COUNT, PAIR_COUNT)
ROW_WIDTH = OWN + len(HISTORY_FEATURES)
OWN_RATE, OWN_60, OWN_14, OVERLAP, OWN_COUNT, OWN_DAYS, OWN_VISITS, DUE = range(OWN, ROW_WIDTH)
