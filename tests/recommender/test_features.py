"""Each signal against its definition, and training against serving."""

from zoneinfo import ZoneInfo

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from app.baskets.recommender import features as f
from app.baskets.recommender.extractor import FeatureExtractor
from app.baskets.recommender.top_k import keep_highest, sort_key, sort_keys
from app.core import limits
from app.core.times import FOREVER, as_days
from app.database.bulk import training_data_from_lines
from app.database.comparison import IncomingTransactions
from app.database.histories import read_histories
from app.database.transactions import store_transactions
from tests.recommender.shops import baskets_of, history_of, query, random_baskets, sales_of
from training.baskets.recommender import ease
from training.baskets.recommender.item_features import TrainingWindow
from training.baskets.recommender.neighbours import describe, find_neighbours
from training.baskets.recommender.partial_baskets import HistoryLookup, PartialBasket, draw

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def extractor(trained, item_index):
    return FeatureExtractor(trained.bundle, item_index)


def signals_of(extractor, item, cart, history=None, now=0.0):
    found = extractor.read([query(cart, only=[item], shopper=0)], history, now)
    return dict(zip(f.FEATURES, found.features[0], strict=False))


@given(st.lists(st.sampled_from([0, 1e-30, 0.25, 0.5, 3e8]), max_size=40), st.integers(1, 45))
def test_the_highest_are_kept_and_ties_go_to_the_lower_code(scores, count):
    keys = sort_keys(np.array(scores, np.float32), np.arange(len(scores)))
    assert keys.tolist() == [sort_key(float(score), code) for code, score in enumerate(scores)]
    kept = keep_highest(keys, len(keys), count)
    assert set(keys[:kept]) == set(np.argsort(-np.array(scores), kind="stable")[:count])


def test_training_reads_the_same_signals_as_serving_reads_from_the_store(
    extractor, grocer, item_index, database
):
    lines = grocer.lines.filter(grocer.lines["time"] <= grocer.lines["time"][6_000])
    store_transactions(database, IncomingTransactions(lambda: [lines], ZoneInfo("UTC")))
    sales = training_data_from_lines(lines)
    baskets = sales.baskets.purchases()
    baskets.items[:] = np.array([item_index.code[item] for item in sales.items])[baskets.items]
    names = lines.filter(status="sale")["shopper_id"].drop_nulls().unique().sort().to_list()
    lookup, everyone = HistoryLookup(baskets), np.arange(len(baskets))
    entries = everyone[lookup.visits(everyone, everyone)[1] > 1][-20:]
    partials = draw(baskets, entries, baskets.sizes[entries] // 2, np.random.default_rng(0))

    replayed = lookup.known(partials, 10, len(baskets))
    shoppers = [names[code] for code in baskets.shopper[entries]]
    histories, clock, *_ = read_histories(database, shoppers, [FOREVER] * len(shoppers), item_index.code)
    served = extractor.read(replayed.queries, histories, float(as_days(np.array(clock))))
    trained = extractor.read(*replayed)
    for found in (served, trained):
        order = np.lexsort((found.items, np.repeat(entries, np.diff(found.bounds))))
        found.items[:], found.features[:] = found.items[order], found.features[order]
    assert served.items.tolist() == trained.items.tolist()
    for column, name in enumerate(f.FEATURES):
        assert trained.features[:, column].any(), name
        assert served.features[:, column] == pytest.approx(trained.features[:, column], rel=1e-3, abs=1e-6), (
            name
        )


def test_replayed_history_ends_before_the_purchase_and_is_no_longer_than_a_requests():
    count = limits.HISTORY + 100
    baskets = baskets_of([[0]] * 2 * count, np.arange(2 * count), [0, 1] * count)
    partials = [PartialBasket(entry, query().cart, baskets.items[:1]) for entry in (1, 6, 2 * count - 1)]
    _, histories, now = HistoryLookup(baskets).known(partials, 10)
    days = [part.tolist() for part in np.split(histories.baskets.day, histories.bounds[1:-1])]
    assert days == [[], [0, 2, 4], list(range(199, 2 * count - 1, 2))]
    assert now == 2 * count - 2
    assert HistoryLookup(baskets).known(partials[1:], 10, 3).histories.baskets.day.tolist() == [0, 2, 1]


def test_habits_follow_their_definitions(extractor):
    history = history_of([[5, 7], [], [6, -1, -1], [5, 6]], [26, 30, 56, 86])
    found = signals_of(extractor, 5, [7], history, 100)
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
    assert expected.keys() == {*f.HISTORY_FEATURES, *f.SHOPPER}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_links_are_pooled_over_the_cart(extractor, meals):
    item, *cart = max(meals, key=len)
    graph = extractor.graph
    slots = [graph.starts[c] + graph.neighbours[graph.starts[c] :].tolist().index(item) for c in cart]
    pair_features, found = graph.pair_features[slots], signals_of(extractor, item, cart)
    assert [found[name] for name in f.POOLED] == pytest.approx(
        [*pair_features.sum(0), *pair_features.max(0)], rel=1e-5
    )
    assert [found[name] for name in f.ITEM_FEATURES] == graph.item_features[item].tolist()
    assert found["size"] == len(cart)


def test_confidence_is_counted_exactly_and_only_the_strongest_links_are_kept():
    sales = sales_of([*random_baskets(300, 30, 6), *[[28, 29]] * 30])
    past, terms = TrainingWindow.of(sales), describe(sales.items, {})
    found = find_neighbours(past, np.ones(30), terms, 160)
    baskets = sales.baskets.matrix(30).toarray()
    expected = baskets.T @ baskets / (baskets.sum(0)[:, None] + 10) * ~np.eye(30, dtype=bool)
    counted = sp.csr_array((found.pair_features[:, f.CONFIDENCE], found.neighbours, found.starts), (30, 30))
    assert counted.toarray() == pytest.approx(expected, rel=1e-5)
    few = find_neighbours(past, np.ones(30), terms, 1)
    assert few.neighbours[28:].tolist() == [29, 28]


@pytest.mark.parametrize(("core", "tolerance"), [(60, 1e-4), (20, 0.4)])
def test_the_blockwise_solve_is_close_to_exact_ease(monkeypatch, core, tolerance):
    for name, value in {"CORE": core, "OWN": 10, "CONTEXT": 15}.items():
        monkeypatch.setattr(ease, name, value)
    baskets = sales_of([*random_baskets(2_000, 60, 5), *[[3, 50, 59]] * 40]).baskets.matrix(60)
    gram = (baskets.T @ baskets).toarray()
    precision = np.linalg.inv(gram + np.diag((ease.PARTIAL_CART - 1) * gram.diagonal() + 10))
    pairs = sp.csr_array(gram * ~np.eye(60, dtype=bool))
    exact = (-precision / precision.diagonal())[pairs.nonzero()]
    solved = ease.ease_weights(baskets, pairs, 10, CPU)
    strong = exact > 0.1
    assert strong.sum() > 6
    assert solved[strong] == pytest.approx(exact[strong], rel=tolerance)
