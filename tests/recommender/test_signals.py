"""Each signal against its definition, and training against serving."""

from zoneinfo import ZoneInfo

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from app import limits
from app.baskets.recommender import signals as s
from app.baskets.recommender.loops import keep_highest, sort_key, sort_keys
from app.baskets.recommender.reader import SignalReader
from app.store.coding import sales_of_lines
from app.store.comparison import Source
from app.store.histories import read_histories
from app.store.transactions import store_transactions
from app.times import FOREVER, as_days
from tests.recommender.shops import history_of, ledger_of, query, random_baskets, sales_of
from training.baskets.recommender import ease
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.links import describe, item_links
from training.baskets.recommender.moments import Moment, Timeline, draw_moments
from training.baskets.recommender.traits import Past

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def reader(trained, shelf):
    return SignalReader(trained.bundle, shelf)


def signals_of(reader, item, cart, history=None, now=0.0):
    found = reader.read([query(cart, only=[item], shopper=0)], history, now)
    return dict(zip(s.SIGNALS, found.signals[0], strict=False))


@given(st.lists(st.sampled_from([0, 1e-30, 0.25, 0.5, 3e8]), max_size=40), st.integers(1, 45))
def test_the_highest_are_kept_and_ties_go_to_the_lower_code(scores, count):
    keys = sort_keys(np.array(scores, np.float32), np.arange(len(scores)))
    assert keys.tolist() == [sort_key(float(score), code) for code, score in enumerate(scores)]
    kept = keep_highest(keys, len(keys), count)
    assert set(keys[:kept]) == set(np.argsort(-np.array(scores), kind="stable")[:count])


def test_training_reads_the_same_signals_as_serving_reads_from_the_store(reader, grocer, shelf, database):
    lines = grocer.lines.filter(grocer.lines["time"] <= grocer.lines["time"][6_000])
    store_transactions(database, Source(lambda: [lines], ZoneInfo("UTC")))
    sales = sales_of_lines(lines)
    ledger = sales.ledger.purchases()
    ledger.items[:] = np.array([shelf.code[item] for item in sales.items])[ledger.items]
    names = lines.filter(status="sale")["shopper_id"].drop_nulls().unique().sort().to_list()
    timeline, everyone = Timeline(ledger), np.arange(len(ledger))
    entries = everyone[timeline.visits(everyone, everyone)[1] > 1][-20:]
    moments = draw_moments(ledger, entries, ledger.sizes[entries] // 2, np.random.default_rng(0))

    replayed = timeline.known(moments, 10, len(ledger))
    shoppers = [names[code] for code in ledger.shopper[entries]]
    histories, clock, *_ = read_histories(database, shoppers, [FOREVER] * len(shoppers), shelf.code)
    served = reader.read(replayed.queries, histories, float(as_days(np.array(clock))))
    trained = reader.read(*replayed)
    for found in (served, trained):
        order = np.lexsort((found.items, np.repeat(entries, np.diff(found.bounds))))
        found.items[:], found.signals[:] = found.items[order], found.signals[order]
    assert served.items.tolist() == trained.items.tolist()
    for column, name in enumerate(s.SIGNALS):
        assert trained.signals[:, column].any(), name
        assert served.signals[:, column] == pytest.approx(trained.signals[:, column], rel=1e-3, abs=1e-6), (
            name
        )


def test_replayed_history_ends_before_the_purchase_and_is_no_longer_than_a_requests():
    count = limits.HISTORY + 100
    ledger = ledger_of([[0]] * 2 * count, np.arange(2 * count), [0, 1] * count)
    moments = [Moment(entry, query().cart, ledger.items[:1]) for entry in (1, 6, 2 * count - 1)]
    _, histories, now = Timeline(ledger).known(moments, 10)
    days = [part.tolist() for part in np.split(histories.ledger.day, histories.bounds[1:-1])]
    assert days == [[], [0, 2, 4], list(range(199, 2 * count - 1, 2))]
    assert now == 2 * count - 2
    assert Timeline(ledger).known(moments[1:], 10, 3).histories.ledger.day.tolist() == [0, 2, 1]


def test_habits_follow_their_definitions(reader):
    history = history_of([[5, 7], [], [6, -1, -1], [5, 6]], [26, 30, 56, 86])
    found = signals_of(reader, 5, [7], history, 100)
    fading_60, fading_14 = 0.5 ** (np.array([60, 30, 0]) / [[60], [14]])
    expected = {
        "own_rate": 2 / 4,
        "own_60": fading_60[[0, 2]].sum() / (fading_60.sum() + 1),
        "own_14": fading_14[[0, 2]].sum() / (fading_14.sum() + 1),
        "overlap": 0.5 / 0.7,
        "own_count": 2,
        "own_days": 1 / 15,
        "own_visits": 1,
        "due": 15 / (1 + (60 + found["gap"]) / 2),
        "visits": 3,
        "usual_size": 7 / 3,
        "away": 15,
        "familiar": 1 / 2,
        "loyalty": 4 / 7,
        "pace": 30,
    }
    assert expected.keys() == {*s.HABITS, *s.SHOPPER}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_links_are_pooled_over_the_cart(reader, meals):
    item, *cart = max(meals, key=len)
    evidence = reader.evidence
    places = [
        evidence.starts[c] + evidence.neighbours[evidence.starts[c] :].tolist().index(item) for c in cart
    ]
    links, found = evidence.links[places], signals_of(reader, item, cart)
    assert [found[name] for name in s.POOLED] == pytest.approx([*links.sum(0), *links.max(0)], rel=1e-5)
    assert [found[name] for name in s.TRAITS] == evidence.traits[item].tolist()
    assert found["size"] == len(cart)


def test_confidence_is_counted_exactly_and_only_the_strongest_links_are_kept():
    sales = sales_of([*random_baskets(300, 30, 6), *[[28, 29]] * 30])
    past, terms = Past.of(sales), describe(sales.items, {})
    found = item_links(past, np.ones(30), terms, RecommenderConfig(), CPU)
    baskets = sales.ledger.matrix(30).toarray()
    expected = baskets.T @ baskets / (baskets.sum(0)[:, None] + 10) * ~np.eye(30, dtype=bool)
    counted = sp.csr_array((found.links[:, s.CONFIDENCE], found.neighbours, found.starts), (30, 30))
    assert counted.toarray() == pytest.approx(expected, rel=1e-5)
    few = item_links(past, np.ones(30), terms, RecommenderConfig(neighbours=1), CPU)
    assert few.neighbours[28:].tolist() == [29, 28]


@pytest.mark.parametrize(("core", "tolerance"), [(60, 1e-4), (20, 0.4)])
def test_the_blockwise_solve_is_close_to_exact_ease(monkeypatch, core, tolerance):
    for name, value in {"CORE": core, "OWN": 10, "CONTEXT": 15}.items():
        monkeypatch.setattr(ease, name, value)
    baskets = sales_of([*random_baskets(2_000, 60, 5), *[[3, 50, 59]] * 40]).ledger.matrix(60)
    gram = (baskets.T @ baskets).toarray()
    precision = np.linalg.inv(gram + np.diag((ease.PARTIAL_CART - 1) * gram.diagonal() + 10))
    pairs = sp.csr_array(gram * ~np.eye(60, dtype=bool))
    exact = (-precision / precision.diagonal())[pairs.nonzero()]
    solved = ease.ease_weights(baskets, pairs, 10, CPU)
    strong = exact > 0.1
    assert strong.sum() > 6
    assert solved[strong] == pytest.approx(exact[strong], rel=tolerance)
