import pytest

from app.serving.evaluation import warning_of
from training.gates import objection
from training.kinds import KINDS


def manifest(kind, metrics, since=None, purchases=1000, fingerprint="new", recipe="default", **config):
    data = {"purchases": purchases, "items": 50, "shoppers": 50, "since": since, "until": None}
    facts = {"kind": kind, "recipe": recipe, "seed": 0, "config": config, "metrics": metrics}
    return facts | {"data": data | {"fingerprint": fingerprint}}


def baskets(ndcg, spread=0.01, **facts):
    def figure(value):
        return {"ndcg": value and {"value": value, "low": value - spread, "high": value + spread}}

    return manifest("baskets", {"anonymous": figure(ndcg), "popularity": figure(0.1)}, **facts)


def shoppers(auc, spread=0.02, ratio=1.0, positives=200, **facts):
    network = auc and {
        "auc": auc,
        "auc_interval": [auc - spread, auc + spread],
        "predicted_over_observed": ratio,
    }
    return manifest("shoppers", {"network": network, "held_out": {"positives": positives}}, **facts)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (baskets(0.27), None),
        (baskets(0.05), "worse than popularity"),
        (baskets(0.05, spread=0.3), "no better than popularity"),
        (baskets(0.28, spread=0.3), None),
        (baskets(0.15), "worse than the active"),
        (baskets(None), "could not be measured"),
        (baskets(0.295, recipe="paper"), "worse than the active"),
        (baskets(0.305, recipe="paper"), None),
        (baskets(0.27, width=2), "worse than the active"),
        (baskets(0.285, width=2), None),
        (baskets(0.285, width=2, fingerprint="old"), "worse than the active"),
        (baskets(0.3, purchases=400), "400 purchases"),
        (baskets(0.3, purchases=400, since="2026-01-01"), None),
        (shoppers(0.7), None),
        (shoppers(0.7, horizon_days=7), None),
        (shoppers(0.74, horizon_days=7, recipe="paper"), "worse than the active"),
        (shoppers(None), "could not be measured"),
        (shoppers(0.45, spread=0.3), "no better than guessing"),
        (shoppers(0.75, ratio=0.2), "0.20 times the observed rate"),
        (shoppers(0.75, ratio=0.2, positives=5), None),
    ],
)
def test_an_unmeasured_or_clearly_worse_version_displaces_no_measured_one(new, expected):
    active = {"baskets": baskets(0.3, fingerprint="old"), "shoppers": shoppers(0.75, fingerprint="old")}
    said = objection(KINDS[new["kind"]], new, active[new["kind"]])
    assert expected in said if expected else said is None


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (shoppers(0.45, spread=0.1, ratio=0.2), "no better than guessing"),
        (shoppers(0.75, ratio=0.2), "0.20 times"),
        (shoppers(None), "could not be measured"),
        (baskets(0.105), "no better than popularity"),
    ],
)
def test_a_useless_first_version_serves_with_a_warning_until_any_better_comes(first, expected):
    spec = KINDS[first["kind"]]
    assert objection(spec, first, None) is None
    assert expected in warning_of(spec.evaluation(first["metrics"]))
    better = baskets(0.3) if first["kind"] == "baskets" else shoppers(0.75)
    assert objection(spec, better, first) is None
    assert warning_of(spec.evaluation(better["metrics"])) is None
