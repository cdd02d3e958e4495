"""The names and order of everything that the head reads. No signal is negative.

The compiled loops hold these positions as constants: after changing them, delete __pycache__.
"""

LINKS = ("ease", "confidence", "share", "recent", "latest", "lift", "reverse", "likeness")
"""Of a pair of items. Each is pooled over the cart, as a sum and a peak, and over a shopper's favourites."""
DEMAND = ("forecast", "rate", "rate_30", "rate_7", "rate_2", "small_rate")
TRAITS = (*DEMAND, "basket_size", "price", "markdown", "repurchase", "gap")
"""Of the candidate itself."""
CART = ("size", "smallness", "cohesion")
HABITS = ("own_rate", "own_60", "own_14", "overlap", "own_count", "own_days", "own_visits", "due")
"""Of the candidate in this shopper's history."""
SHOPPER = ("visits", "usual_size", "away", "familiar", "loyalty", "pace")

POOLED = tuple(f"{pooling}_{name}" for pooling in ("sum", "peak") for name in LINKS)
TASTE = tuple(f"taste_{name}" for name in LINKS)
ANONYMOUS = ("prior", "dae", *POOLED, *TRAITS, *CART)
SIGNALS = (*ANONYMOUS, "taste_dae", *TASTE, *HABITS, *SHOPPER)

LINK_COUNT, TRAIT_COUNT, CART_COUNT, SHOPPER_COUNT = map(len, (LINKS, TRAITS, CART, SHOPPER))
EASE, CONFIDENCE, SHARE, RECENT, LATEST, LIFT, REVERSE, LIKENESS = range(LINK_COUNT)
FORECAST, RATE, BASKET_SIZE, PRICE, GAP = map(
    TRAITS.index, ("forecast", "rate", "basket_size", "price", "gap")
)
SIZE, SMALLNESS, COHESION = range(CART_COUNT)
VISITS, USUAL_SIZE, AWAY, FAMILIAR, LOYALTY, PACE = range(CART_COUNT, CART_COUNT + SHOPPER_COUNT)
"""A request's context is CART followed by SHOPPER."""

PRIOR, DAE, TASTE_DAE = map(SIGNALS.index, ("prior", "dae", "taste_dae"))
AT_POOLED, AT_TRAITS, AT_CART, AT_TASTE, AT_SHOPPER = (
    SIGNALS.index(names[0]) for names in (POOLED, TRAITS, CART, TASTE, SHOPPER)
)

# A row of the tally is POOLED, TASTE and HABITS.
SUMS, PEAKS, TASTES, OWN = range(0, 4 * LINK_COUNT, LINK_COUNT)
TALLY_WIDTH = OWN + len(HABITS)
OWN_RATE, OWN_60, OWN_14, OVERLAP, OWN_COUNT, OWN_DAYS, OWN_VISITS, DUE = range(OWN, TALLY_WIDTH)
