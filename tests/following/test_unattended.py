"""A shop that only runs the server, or a worker, stays current."""

import json

from app.database import jobs
from app.serving.versions import read_status
from tests.following.test_schedule import wait
from tests.support.processes import eventually
from tests.support.replies import ok, post_orders, recommended, refused
from tests.support.versions import truncate


def test_a_server_refreshes_by_itself(site, simulated):
    http, time = site.serve(trains=True).http, simulated.lines["time"].max().isoformat()
    orders = (
        {"transaction_id": f"n{n}", "shopper_id": f"n{n}", "time": time, "items": ["flour", "aniseed"]}
        for n in range(100)
    )
    ok(post_orders(http, *orders))
    eventually(lambda: "aniseed" in recommended(http, ["flour"]), 120)
    assert next(iter(recommended(http, rank_by="trend"))) == "aniseed"
    assert (list(ok(http.get("/status"))["refreshed"]), ok(http.get("/training-jobs"))) == (
        ["baskets"],
        {"jobs": []},
    )

    job = ok(http.post("/training-jobs"), 202)["id"]
    assert ok(http.post(f"/training-jobs/{job}/cancel"))["state"] == "cancelled"
    assert "no such job" in refused(http.post("/training-jobs/x/cancel"), 404)


def test_the_daily_training_keeps_each_models_options_and_spares_a_chosen_version(trading):
    (trading.cli.folder / "quick.toml").write_text("propensity = { members = 2, history_steps = 60 }")
    trading.run("train", "--only", "shoppers", "--horizon-days", 14, "--seed", 5, "--config", "quick.toml")
    trading.run("models", "activate", "baskets", chosen := trading.model().version)
    trading.order("n", ["flour"], 100)
    wait(trading.shop.database, 25)
    trading.run("worker", "--until-idle")
    [job] = jobs.read_jobs(trading.shop.database)
    assert (job["scheduled"], [model["model"] for model in job["models"]]) == (True, ["shoppers"])
    new, old, _ = json.loads(trading.run("models", "list", "shoppers", "--json"))["versions"]
    assert (new["config"], new["seed"]) == (old["config"], 5)
    assert trading.model().version == chosen
    assert "chosen by hand" in trading.run("status")


def test_a_failed_refresh_is_told_in_the_status(trading):
    serving = trading.model().version
    truncate(trading.cli.folder / ".pannier/artifacts/baskets" / serving)
    trading.order("n", ["flour"], 100)
    trading.run("worker", "--until-idle")
    status = read_status(trading.shop)
    assert (status["models"]["baskets"], "checksum" in status["not_updated"]["baskets"]) == (serving, True)


def test_orders_that_come_again_unchanged_are_not_new(trading):
    for _ in range(5):
        trading.order("n", ["flour"], 20)
    trading.run("worker", "--until-idle")
    assert read_status(trading.shop)["refreshed"] == {}
