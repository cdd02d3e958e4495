import pytest
from sklearn.metrics import roc_auc_score

from app.api.schemas import Propensity
from tests.support.replies import ok, post_orders, refused

ROW = {"pages": 12, "channel": "email"}


def score(http, **body):
    return Propensity(**ok(http.post("/propensity", json=body)))


def test_shoppers_who_were_planted_to_lapse_score_low(http, simulated):
    shoppers = simulated.shoppers.join(simulated.lines, "shopper_id", "semi")
    requests = [{"shopper_id": shopper} for shopper in shoppers["shopper_id"]]
    results = ok(http.post("/propensity/batch", json={"requests": requests}))["results"]
    assert roc_auc_score(~shoppers["lapsed"], [result["probability"] for result in results]) > 0.85


def test_a_score_reads_the_history_of_this_moment_up_to_as_of(http):
    def order(day, shopper="returner"):
        return {"transaction_id": f"{shopper}-{day}", "shopper_id": shopper, "time": day, "items": ["milk"]}

    ok(post_orders(http, order("2024-06-10")))
    gone, then = (
        score(http, shopper_id="returner"),
        score(http, shopper_id="returner", as_of="2024-07-01T02:00+02:00"),
    )
    for shopper in ("returner", "regular"):
        ok(post_orders(http, *(order(f"2024-12-{day:02}", shopper) for day in (2, 6, 10, 14, 18))))
    assert gone.probability < 0.25 < 0.6 < score(http, shopper_id="regular").probability
    # No simulated shopper comes back after half a year, so the model rates one who does below a regular.
    assert gone.probability < score(http, shopper_id="returner").probability / 2
    assert score(http, shopper_id="returner", as_of="2024-07-01") == then
    assert (then.as_of, then.horizon_days, then.model) == ("2024-07-01T00:00:00Z", 14, "shoppers")
    assert score(http, shopper_id="returner", as_of="2020-01-01").probability < 1


def test_a_row_is_scored_explained_and_placed_in_a_segment(http):
    keen = score(http, model="visits", features=ROW, explain=True)
    idle = score(http, model="visits", features={"pages": 2, "channel": "social", "note": "x", "visit_id": 1})
    assert keen.probability > 0.6 > 0.15 > idle.probability
    assert {(effect.feature, effect.value) for effect in keen.because[:2]} == set(ROW.items())
    [model] = [model for model in ok(http.get("/models"))["models"] if model["model"] == "visits"]
    assert keen.cluster in range(len(model["active"]["metrics"]["segments"]))
    assert 0 < score(http, model="visits", features={"pages": None, "channel": "pigeon"}).probability < 1


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"shopper_id": "nobody"}, 404, "No transaction"),
        ({"model": "nothing", "features": ROW}, 404, "visits"),
        ({}, 422, "either shopper_id or features"),
        ({"shopper_id": "c17", "features": ROW}, 422, "either shopper_id or features"),
        ({"shopper_id": "c17", "as_of": "last week"}, 422, "last week"),
        ({"shopper_id": "c17", "model": "baskets"}, 422, "no propensity model"),
        ({"shopper_id": "c17", "model": "visits"}, 422, "Send features"),
        ({"features": ROW}, 422, "Send shopper_id"),
        ({"model": "visits", "features": {"pages": 3}}, 422, "channel"),
        ({"model": "visits", "features": ROW | {"colour": 1}}, 422, "colour"),
        ({"model": "visits", "features": ROW | {"pages": "many"}}, 422, "pages"),
    ],
)
def test_a_refusal_names_its_cause_alone_and_in_a_batch(http, body, status, named):
    assert named in refused(http.post("/propensity", json=body), status)
    requests = [{"shopper_id": "c17"}, body, {"model": "visits", "features": ROW}]
    first, second, third = ok(http.post("/propensity/batch", json={"requests": requests}))["results"]
    assert (first["model"], second["error"]["status"], third["model"]) == ("shoppers", status, "visits")
