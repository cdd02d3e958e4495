"""A gap in the whole shop's records is no shopper's absence."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import delete

from app.core.clock import Clock
from app.database.bulk import read_training_data, training_data_from_lines
from app.database.histories import read_histories
from app.database.schema import transactions
from pannier.demo.grocer import END
from tests.support.processes import eventually
from tests.support.receipts import put, receipt
from tests.support.replies import ok, post_orders, recommended
from training.baskets.generator.trainer import _season_knots
from training.baskets.recommender.item_features import TrainingWindow
from training.propensity.snapshots import Snapshots
from training.run import Run


def trading(days, orders_a_day=50):
    return np.concatenate([day + np.linspace(0.4, 0.8, orders_a_day) for day in days])


USUAL = trading(range(100))


def elapsed(days):
    """On the shop's clock, from the end of USUAL to the newest order."""
    clock = Clock.of(np.concatenate([USUAL, days]))
    return float(clock.at(days[-1]) - clock.at(USUAL[-1]))


@pytest.mark.parametrize(
    "days",
    [
        trading(day for day in range(100) if day % 7 < 5),
        trading(range(0, 700, 30)),
        trading([*range(50), *range(55, 100)]),
        np.sort(np.random.default_rng(0).uniform(0, 400, 60)),
        np.concatenate([trading(range(300), 1), trading(range(300, 330), 500), trading(range(330, 400), 1)]),
    ],
    ids=["weekdays", "monthly", "a holiday", "one order a week", "one busy season"],
)
def test_ordinary_trade_has_no_gaps(days):
    np.testing.assert_array_equal(Clock.of(days).at(days), days)


@pytest.mark.parametrize("strays", [[105.0], [5_000.0], [5_000.0, 5_003.0], trading([5_000], 300)])
def test_stray_orders_barely_move_the_clock(strays):
    assert 0 < elapsed(np.array(strays)) < 1.5


def test_a_shop_that_resumes_is_followed():
    assert elapsed(trading(range(5_000, 5_060), 5)) == pytest.approx(60, abs=1)


def test_an_order_of_a_wrong_early_year_does_not_age_the_shop():
    clock = Clock.of(np.append(-4_000, USUAL))
    assert clock.at(USUAL[0]) - clock.at(-4_000.0) == pytest.approx(1)


def test_days_past_the_newest_order_count_in_full_and_undated_stays_so():
    clock = Clock.of(np.array([-np.inf, *USUAL, 5_000]))
    assert clock.at(5_030.0) - clock.at(5_000.0) == pytest.approx(30)
    assert clock.at(-np.inf) == -np.inf


HOURS = st.lists(st.integers(-100, 600) | st.integers(-20_000, 20_000), max_size=60)


@given(HOURS)
def test_the_clock_never_runs_backwards_or_fast(hours):
    days = np.sort(hours) / 24
    steps = np.diff(Clock.of(days).at(days))
    assert (steps >= -1e-9).all()
    assert (steps <= np.diff(days) + 1e-9).all()


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(HOURS)
def test_serving_and_training_read_one_clock(database, monkeypatch, hours):
    monkeypatch.setattr("app.database.clock._KEPT_SECONDS", 0)
    with database.write() as connection:
        connection.execute(delete(transactions))
    times = [(datetime(1970, 1, 1) + timedelta(hours=hour)).isoformat() for hour in hours]
    put(database, receipt("undated", "tea"), *(receipt(str(n), "tea", time=t) for n, t in enumerate(times)))
    served, trained = (
        read_histories(database, [], [], {}).clock,
        Clock.of(read_training_data(database).baskets.day),
    )
    for found, expected in zip(served, trained, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_training_beside_stray_orders_learns_from_the_same_days(simulated):
    strays = simulated.lines.head(2).with_columns(
        transaction_id=pl.Series(["early", "late"]),
        shopper_id=pl.lit("tester"),
        time=pl.Series([datetime(year, 6, 1, tzinfo=UTC) for year in (2004, 2026)]),
    )
    clean, spoiled = map(training_data_from_lines, (simulated.lines, pl.concat([simulated.lines, strays])))
    before, after = (Snapshots(sales, {}, 14).examples(10_000, Run()) for sales in (clean, spoiled))
    assert after.labels[after.periods == 0].mean() == pytest.approx(
        before.labels[before.periods == 0].mean(), abs=0.03
    )
    assert TrainingWindow.of(spoiled).ages[0] == pytest.approx(TrainingWindow.of(clean).ages[0], abs=2.5)
    assert _season_knots(spoiled.baskets)[0].days_a_season < 9


def test_a_server_ignores_a_stray_order_and_follows_resumed_trade(any_site, simulated):
    http = any_site.serve().http
    requests = [{"shopper_id": shopper} for shopper in simulated.lines["shopper_id"].drop_nulls().unique()]

    def mean():
        results = ok(http.post("/propensity/batch", json={"requests": requests}))["results"]
        return np.mean([result["probability"] for result in results])

    before, items = mean(), recommended(http, shopper_id="c17", k=5)
    ok(post_orders(http, {"transaction_id": "test", "shopper_id": "tester", "items": ["milk"]}))
    assert mean() == pytest.approx(before, abs=0.01)
    assert recommended(http, shopper_id="c17", candidates=list(items)) == pytest.approx(items, abs=0.02)

    times = (END + timedelta(days=400, hours=4 * n) for n in range(360))
    resumed = [
        {"transaction_id": f"r{n}", "shopper_id": f"new{n % 9}", "time": time.isoformat(), "items": ["milk"]}
        for n, time in enumerate(times)
    ]
    ok(post_orders(http, *resumed))
    eventually(lambda: mean() < before / 2)  # nobody came back in sixty days of trade
    assert ok(http.post("/propensity", json={"shopper_id": "new1"}))["probability"] > before
