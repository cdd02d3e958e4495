"""A shopper's features at a moment. Training and requests both get them here.

NaN marks a feature that this history cannot give, such as a gap between visits for a one-time buyer.
"""

import numpy as np

from app import limits
from app.arrays import Floats, Ints, compiled
from app.ledger import Ledger

_TIMING = (
    "days_since_last_purchase",
    "days_since_second_last_visit",
    "days_since_third_last_visit",
    "days_since_first_purchase",
    "visits",
    "visits_a_month",
    "visits_a_month_since_joining",
    "visits_a_month_this_week",
    "visits_a_month_this_month",
    "visits_a_month_this_season",
    "visit_trend",
    "share_of_periods_with_a_visit",
    "visits_this_time_last_year",
    "share_of_visits_on_coming_weekdays",
    "share_of_shop_history_known",
    "share_of_shop_history_away",
    "mean_age_of_visits_in_shop_history",
)
_RHYTHM = (
    "last_gap_days",
    "median_gap_days",
    "longest_gap_days",
    "gap_irregularity",
    "usual_gaps_since_last_purchase",
    "days_until_due",
    "share_of_gaps_ending_in_horizon",
)
_MONEY = (
    "purchases",
    "spend_a_month",
    "spend_a_month_this_month",
    "spend_per_purchase",
    "last_spend",
    "last_spend_over_usual",
    "items_per_purchase",
    "last_items",
    "units_per_item",
    "spend_per_unit",
    "share_of_units_returned",
    "days_since_last_return",
)
_GOODS = ("distinct_items", "share_of_items_bought_again")
FEATURES = (*_TIMING, *_RHYTHM, *_MONEY, *_GOODS)
"""The mean of each item trait follows these."""
RECENCY = FEATURES.index("days_since_last_purchase")

_AT_RHYTHM = len(_TIMING)
_AT_MONEY = _AT_RHYTHM + len(_RHYTHM)
_AT_GOODS = _AT_MONEY + len(_MONEY)
_HISTORY = limits.HISTORY
_MONTH = 30.0
_SAME_VISIT = 0.5  # days; a receipt this soon after another says nothing about rhythm
_GAPS = 12  # the newest gaps make the rhythm
_LINES = 600  # the newest purchases that hold this many lines make the taste


def features(
    ledger: Ledger, firsts: Ints, ends: Ints, as_of: Floats, horizon_days: int, opening: float, traits: Floats
) -> Floats:
    """A row per shopper, who owns the entries from `firsts` to `ends`, oldest first.

    `opening` is the first day of the shop's records, and `traits` (items, traits) describes its items.
    """
    rows = np.full((len(firsts), len(FEATURES) + traits.shape[1]), np.nan)
    # One layout for each argument, since Numba would compile again for another.
    day, spend, returned, units, as_of = (
        np.require(array, np.float64, "CW")
        for array in (ledger.day, ledger.spend, ledger.returned, ledger.units, as_of)
    )
    starts, firsts, ends = (np.require(array, np.int64, "CW") for array in (ledger.starts, firsts, ends))
    spans = np.empty((len(firsts), 2), np.int64)
    _clip(day, firsts, ends, as_of, spans)
    _visits(
        day, starts, spans, as_of, float(horizon_days), opening, np.empty(_HISTORY), np.empty(_GAPS), rows
    )
    _money(day, starts, spend, returned, units, spans, as_of, opening, rows)
    _goods(
        starts, np.require(ledger.items, np.int32, "CW"), np.require(traits, np.float32, "CW"), spans, rows
    )
    return rows


@compiled
def _clip(day: Floats, firsts: Ints, ends: Ints, as_of: Floats, spans: Ints) -> None:
    """The entries that count. No other loop sees a later or an older one."""
    for shopper in range(len(firsts)):
        end = ends[shopper]
        while end > firsts[shopper] and day[end - 1] > as_of[shopper]:
            end -= 1
        spans[shopper, 0] = max(firsts[shopper], end - _HISTORY)
        spans[shopper, 1] = end


@compiled
def _watched(days: float, half_life: float) -> float:
    """The months in these past days, each weighted as a visit on it would be. Never less than a day."""
    return float((1 - 0.5 ** ((days + 1) / half_life)) * half_life / np.log(2) / _MONTH)


@compiled
def _visits(
    day: Floats,
    starts: Ints,
    spans: Ints,
    as_of: Floats,
    horizon: float,
    opening: float,
    ages: Floats,
    gaps: Floats,
    rows: Floats,
) -> None:
    for shopper in range(len(spans)):
        now, row, count = as_of[shopper], rows[shopper], 0
        for entry in range(spans[shopper, 1] - 1, spans[shopper, 0] - 1, -1):
            age = now - day[entry]
            bought = starts[entry + 1] > starts[entry] and age < np.inf
            if bought and (count == 0 or age - ages[count - 1] >= _SAME_VISIT):
                ages[count] = age
                count += 1
        _timing(ages, count, horizon, max(now - opening, 0.0), row)
        if count > 1:
            _rhythm(ages, min(count - 1, _GAPS), horizon, gaps, row)


@compiled
def _timing(ages: Floats, count: int, horizon: float, shop_age: float, row: Floats) -> None:
    """`ages` starts with the days since each of `count` visits, newest first."""
    for back in range(3):
        row[back] = ages[back] if back < count else np.inf
    tenure = ages[count - 1] if count else np.inf
    shop_age = max(shop_age, tenure) if count else shop_age
    week = month = season = active = last_year = coming = total = 0.0
    period = -1.0
    for visit in range(count):
        age = ages[visit]
        total += age
        week += 0.5 ** (age / 7)
        month += 0.5 ** (age / 30)
        season += 0.5 ** (age / 90)
        if age // horizon > period:
            period = age // horizon
            active += 0.85**period
        last_year += 358 - horizon <= age < 372
        coming += 6.999 - age % 7 < horizon
    row[3] = tenure
    row[4] = count
    row[5] = count * _MONTH / (shop_age + 1)
    row[6] = count * _MONTH / (tenure + _MONTH)
    row[7] = week / _watched(shop_age, 7.0)
    row[8] = month / _watched(shop_age, 30.0)
    row[9] = season / _watched(shop_age, 90.0)
    if count:
        row[10] = row[8] / row[5]
        row[11] = active * 0.15 / (1 - 0.85 ** (period + 1))
        row[12] = last_year if tenure >= 358 - horizon else np.nan
        row[13] = coming / count
        # As shares, these keep their range while the shop's history grows.
        row[14] = tenure / (shop_age + 1)
        row[15] = ages[0] / (shop_age + 1)
        row[16] = total / count / (shop_age + 1)


@compiled
def _rhythm(ages: Floats, count: int, horizon: float, gaps: Floats, row: Floats) -> None:
    total = squares = longer = ending = 0.0
    for index in range(count):
        gap = ages[index + 1] - ages[index]
        total += gap
        squares += gap * gap
        longer += gap > ages[0]
        ending += ages[0] < gap <= ages[0] + horizon
        # Sorted by insertion: Numba's own sort takes seconds to compile.
        while index and gaps[index - 1] > gap:
            gaps[index] = gaps[index - 1]
            index -= 1
        gaps[index] = gap
    mean, median = total / count, (gaps[(count - 1) // 2] + gaps[count // 2]) / 2
    at = _AT_RHYTHM
    row[at] = ages[1] - ages[0]
    row[at + 1] = median
    row[at + 2] = gaps[count - 1]
    row[at + 3] = np.sqrt(max(squares / count - mean * mean, 0.0)) / mean if count > 1 else np.nan
    row[at + 4] = ages[0] / mean
    row[at + 5] = median - ages[0]
    row[at + 6] = ending / (longer + 1)


@compiled
def _money(
    day: Floats,
    starts: Ints,
    spend: Floats,
    returned: Floats,
    units: Floats,
    spans: Ints,
    as_of: Floats,
    opening: float,
    rows: Floats,
) -> None:
    at = _AT_MONEY
    for shopper in range(len(spans)):
        row, first, end = rows[shopper], spans[shopper, 0], spans[shopper, 1]
        shop_age = max(as_of[shopper] - opening, 0.0)
        purchases = net = paid = recent = bought = given_back = 0.0
        for entry in range(first, end):
            age, size = as_of[shopper] - day[entry], starts[entry + 1] - starts[entry]
            net += spend[entry]
            recent += spend[entry] * 0.5 ** (age / 30)
            given_back += returned[entry]
            if returned[entry] > 0:
                row[at + 11] = age
            if size:
                purchases += 1
                paid += spend[entry]
                bought += units[entry]
                row[at + 4] = spend[entry]
                row[at + 7] = size
        row[at] = purchases
        row[at + 1] = net * _MONTH / (shop_age + 1)
        row[at + 2] = recent / _watched(shop_age, 30.0)
        if purchases and bought > 0:
            lines = starts[end] - starts[first]
            row[at + 3] = paid / purchases
            row[at + 5] = row[at + 4] * purchases / paid if paid > 0 and purchases > 1 else np.nan
            row[at + 6] = lines / purchases
            row[at + 8] = bought / lines
            row[at + 9] = paid / bought
            row[at + 10] = given_back / bought


@compiled
def _goods(starts: Ints, items: Ints, traits: Floats, spans: Ints, rows: Floats) -> None:
    at = _AT_GOODS
    for shopper in range(len(spans)):
        row, end = rows[shopper], spans[shopper, 1]
        first = end
        while first > spans[shopper, 0] and starts[end] - starts[first] < _LINES:
            first -= 1
        # A hash set, so that the cost does not grow with the catalogue.
        slots = 2 * (starts[end] - starts[first]) + 1
        seen = np.zeros(slots, np.int32)
        lines = distinct = 0
        for line in range(starts[first], starts[end]):
            item = items[line]
            if item < 0:
                continue
            slot = item * 40_503 % slots
            while seen[slot] and seen[slot] != item + 1:
                slot = (slot + 1) % slots
            distinct += seen[slot] == 0
            seen[slot] = item + 1
            for trait in range(traits.shape[1]):
                row[at + 2 + trait] = traits[item, trait] + (row[at + 2 + trait] if lines else 0.0)
            lines += 1
        if lines:
            row[at] = distinct
            row[at + 1] = 1 - distinct / lines
            for trait in range(traits.shape[1]):
                row[at + 2 + trait] /= lines
