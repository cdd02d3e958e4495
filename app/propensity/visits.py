"""Features of when a shopper comes: how lately, how often, and how regularly."""

import numpy as np

from app.core import limits
from app.core.arrays import Floats, Ints
from app.core.jit import jit, positions

VISIT_FEATURES = (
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
    "last_gap_days",
    "median_gap_days",
    "longest_gap_days",
    "gap_irregularity",
    "usual_gaps_since_last_purchase",
    "days_until_due",
    "share_of_gaps_ending_in_horizon",
)

MONTH = 30.0
_at = positions(VISIT_FEATURES)
_SAME_VISIT = 0.5  # days; a receipt this soon after another says nothing about rhythm
_GAPS = 12  # the newest gaps make the rhythm


def visit_features(
    day: Floats, starts: Ints, spans: Ints, as_of: Floats, horizon_days: int, opening: float
) -> Floats:
    rows = np.full((len(spans), len(VISIT_FEATURES)), np.nan)
    ages = np.empty(limits.HISTORY)
    gaps = np.empty(_GAPS)
    _visits(day, starts, spans, as_of, float(horizon_days), opening, ages, gaps, rows)
    return rows


@jit
def months_watched(days: float, half_life: float) -> float:
    """The months in these past days, each weighted as a visit on it would be. Never less than a day."""
    return float((1 - 0.5 ** ((days + 1) / half_life)) * half_life / np.log(2) / MONTH)


@jit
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


@jit
def _timing(ages: Floats, count: int, horizon: float, shop_age: float, row: Floats) -> None:
    """`ages` starts with the days since each of `count` visits, newest first."""
    for back in range(3):
        row[_at.days_since_last_purchase + back] = ages[back] if back < count else np.inf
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
    row[_at.days_since_first_purchase] = tenure
    row[_at.visits] = count
    row[_at.visits_a_month] = count * MONTH / (shop_age + 1)
    row[_at.visits_a_month_since_joining] = count * MONTH / (tenure + MONTH)
    row[_at.visits_a_month_this_week] = week / months_watched(shop_age, 7.0)
    row[_at.visits_a_month_this_month] = month / months_watched(shop_age, 30.0)
    row[_at.visits_a_month_this_season] = season / months_watched(shop_age, 90.0)
    if count:
        row[_at.visit_trend] = row[_at.visits_a_month_this_month] / row[_at.visits_a_month]
        row[_at.share_of_periods_with_a_visit] = active * 0.15 / (1 - 0.85 ** (period + 1))
        row[_at.visits_this_time_last_year] = last_year if tenure >= 358 - horizon else np.nan
        row[_at.share_of_visits_on_coming_weekdays] = coming / count
        # As shares, these keep their range while the shop's history grows.
        row[_at.share_of_shop_history_known] = tenure / (shop_age + 1)
        row[_at.share_of_shop_history_away] = ages[0] / (shop_age + 1)
        row[_at.mean_age_of_visits_in_shop_history] = total / count / (shop_age + 1)


@jit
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
    mean = total / count
    median = (gaps[(count - 1) // 2] + gaps[count // 2]) / 2
    row[_at.last_gap_days] = ages[1] - ages[0]
    row[_at.median_gap_days] = median
    row[_at.longest_gap_days] = gaps[count - 1]
    row[_at.gap_irregularity] = (
        np.sqrt(max(squares / count - mean * mean, 0.0)) / mean if count > 1 else np.nan
    )
    row[_at.usual_gaps_since_last_purchase] = ages[0] / mean
    row[_at.days_until_due] = median - ages[0]
    row[_at.share_of_gaps_ending_in_horizon] = ending / (longer + 1)
