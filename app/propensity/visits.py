"""Features of when a shopper comes: how lately, how often, and how regularly."""

import numpy as np

from app import limits
from app.arrays import Floats, Ints, compiled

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
VISIT_FEATURES = (*_TIMING, *_RHYTHM)

MONTH = 30.0
_AT_RHYTHM = len(_TIMING)
_SAME_VISIT = 0.5  # days; a receipt this soon after another says nothing about rhythm
_GAPS = 12  # the newest gaps make the rhythm


def visit_features(
    day: Floats, starts: Ints, spans: Ints, as_of: Floats, horizon_days: int, opening: float
) -> Floats:
    rows = np.full((len(spans), len(VISIT_FEATURES)), np.nan)
    _visits(
        day,
        starts,
        spans,
        as_of,
        float(horizon_days),
        opening,
        np.empty(limits.HISTORY),
        np.empty(_GAPS),
        rows,
    )
    return rows


@compiled
def months_watched(days: float, half_life: float) -> float:
    """The months in these past days, each weighted as a visit on it would be. Never less than a day."""
    return float((1 - 0.5 ** ((days + 1) / half_life)) * half_life / np.log(2) / MONTH)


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
    row[5] = count * MONTH / (shop_age + 1)
    row[6] = count * MONTH / (tenure + MONTH)
    row[7] = week / months_watched(shop_age, 7.0)
    row[8] = month / months_watched(shop_age, 30.0)
    row[9] = season / months_watched(shop_age, 90.0)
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
