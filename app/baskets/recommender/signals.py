"""The names and order of everything that the head reads. No signal is negative."""

LINKS = ("ease", "confidence", "share", "recent", "latest", "lift", "reverse", "likeness")
TRAITS = (
    "appeal",
    "rate",
    "rate_30",
    "rate_7",
    "rate_2",
    "small_rate",
    "basket_size",
    "age",
    "idle",
    "price",
    "markdown",
    "repurchase",
    "gap",
)
HABITS = ("own_rate", "own_60", "own_14", "overlap", "own_count", "own_days", "own_visits", "due")
CART = ("size", "cart_rate", "cart_recent", "cart_basket", "cart_price", "cart_pull")
SHOPPER = ("visits", "usual_size", "away", "familiar", "loyalty", "pace")

ANONYMOUS = (
    "prior",
    "dae",
    "ease_against",
    *(f"sum_{n}" for n in LINKS),
    *(f"max_{n}" for n in LINKS),
    *TRAITS,
    *CART,
)
SIGNALS = (*ANONYMOUS, "taste_dae", *(f"taste_{n}" for n in LINKS), *HABITS, *SHOPPER)

LINK_COUNT, TRAIT_COUNT, HABIT_COUNT, CART_COUNT, SHOPPER_COUNT = map(
    len, (LINKS, TRAITS, HABITS, CART, SHOPPER)
)
EASE, CONFIDENCE, SHARE, RECENT, LATEST, LIFT, REVERSE, LIKENESS = range(LINK_COUNT)
OWN_RATE, OWN_60, OWN_14, OVERLAP, OWN_COUNT, OWN_DAYS, OWN_VISITS, DUE = range(HABIT_COUNT)
APPEAL, RATE, RATE_7, BASKET_SIZE, PRICE, GAP = map(
    TRAITS.index, ("appeal", "rate", "rate_7", "basket_size", "price", "gap")
)
PRIOR, DAE, AGAINST, AT_LINKS, AT_TRAITS, AT_CART, TASTE_DAE, AT_SHOPPER = map(
    SIGNALS.index, ("prior", "dae", "ease_against", "sum_ease", "appeal", "size", "taste_dae", "visits")
)
# A tally's columns
SUMS, PEAKS, TASTES, OWN = 0, LINK_COUNT, 2 * LINK_COUNT, 3 * LINK_COUNT
TALLY_WIDTH = OWN + HABIT_COUNT
