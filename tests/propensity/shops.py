"""Small shops and tables with a known signal."""

import numpy as np
from scipy.special import expit

from app.core.arrays import offsets
from app.core.baskets import Baskets, Histories, TrainingData
from training.propensity.config import PropensityConfig

QUICK = PropensityConfig(members=4, width=32, table_steps=250, history_steps=150)
START = 19_000.0


def baskets_of(days, shoppers, baskets, spend=None, returned=None):
    count = len(days)
    sizes = [len(basket) for basket in baskets]
    return Baskets(
        day=np.array(days, np.float64),
        shopper=np.array(shoppers, np.int32),
        store=np.full(count, -1, np.int32),
        spend=np.array(sizes if spend is None else spend, np.float64),
        returned=np.zeros(count) if returned is None else np.array(returned, np.float64),
        units=np.array(sizes, np.float64),
        starts=offsets(sizes),
        items=np.array([item for basket in baskets for item in basket], np.int32),
    )


def sales_of(days, shoppers, baskets=None):
    order = np.argsort(days, kind="stable")
    baskets = [[0]] * len(days) if baskets is None else baskets
    baskets = baskets_of(days, shoppers, baskets).take(order)
    items = [f"item{code:03}" for code in range(baskets.items.max(initial=-1) + 1)]
    ones = np.ones(len(baskets.items), np.float32)
    return TrainingData(baskets, items, [], ones, ones)


def histories_of(*shoppers):
    """Each shopper is a list of (day, items, spend, units returned), oldest first."""
    entries = [entry for shopper in shoppers for entry in shopper]
    days, baskets, spend, returned = ([entry[field] for entry in entries] for field in range(4))
    baskets = baskets_of(days, [0] * len(days), baskets, spend, returned)
    return Histories(baskets, offsets([len(shopper) for shopper in shoppers]))


def visits(days):
    return [(day, [0, 1], 10.0, 0.0) for day in days]


def steady_visits(shoppers, days, busy, seed=0):
    """Days and shoppers of visits at each shopper's own rate, thinned by `busy(share of time gone)`."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(shoppers), rng.poisson(rng.gamma(0.9, days / 30, shoppers)))
    when = rng.random(len(who))
    kept = rng.random(len(who)) < busy(when)
    return START + when[kept] * days, who[kept]


def visits_table(rows, seed=0):
    """Columns of every kind, and each row's true chance. Only `noise` says nothing."""
    rng = np.random.default_rng(seed)
    value = rng.lognormal(0, 3, rows)
    age = rng.uniform(18, 80, rows).round()
    income = np.where(rng.random(rows) < 0.3, np.nan, rng.normal(3_000, 500, rows))
    channel = rng.choice(np.array(["mail", "search", "ads", None]), rows)
    member = rng.random(rows) < 0.4
    day = rng.integers(0, 360, rows)
    logits = np.log(value) / 2 - 1.5 * (np.abs(age - 45) > 15) + np.isnan(income) + 1.5 * (channel == "mail")
    chances = expit(logits + member + (day > 180) - 2.5)
    columns = {
        "page value": value,
        "age": age,
        "income": income,
        "channel": channel,
        "member": np.where(member, "true", "false").astype(object),
        "joined": (np.datetime64("2023-01-01") + day).astype(str).astype(object),
        "noise": rng.normal(size=rows),
        "bought": np.where(rng.random(rows) < chances, "yes", "no").astype(object),
    }
    return columns, chances
