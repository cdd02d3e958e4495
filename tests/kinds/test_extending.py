"""A new kind of model and a new route get training, gates, versions, serving and access control."""

import sys
from pathlib import Path

import pytest

from tests.support.processes import eventually
from tests.support.replies import ok, refused


def test_a_toy_kind_and_route_are_trained_served_and_protected(site):
    site.program = [sys.executable, "-m", "tests.kinds.extended"]
    site.env |= {"PYTHONPATH": str(Path(__file__).parents[2]), "PANNIER_API_KEY": "admin-secret"}
    [first] = site.json("train", "--only", "size")["models"]
    assert (first["model"], first["state"]) == ("size", "active")
    http = site.serve().http
    admin = {"X-API-Key": "admin-secret"}
    public, read = (
        {"X-API-Key": site.json("keys", "create", "--scope", scope)["key"]} for scope in ("public", "read")
    )

    answer = ok(http.post("/basket-size", headers=read))
    assert (answer["model_version"], 2 < answer["size"] < 20) == (first["version"], True)
    refused(http.post("/basket-size"), 401)
    refused(http.post("/basket-size", headers=public), 403)
    refused(http.post("/basket-size", headers=read, content=b" " * 1_025), 413)
    refused(http.get("/undeclared", headers=read), 403)
    ok(http.get("/undeclared", headers=admin))
    assert (
        "within three items"
        in http.get(f"/models/size/versions/{first['version']}/report", headers=read).text
    )

    def queue(offset):
        plan = {"only": "size", "config": {"size": {"offset": offset}}}
        return http.post("/training-jobs", json=plan, headers=admin)

    assert "size.offset" in refused(queue(101), 422)
    good, bad = (queue(offset).json()["id"] for offset in (0.01, 100))
    site.run("worker", "--until-idle")
    jobs = {job["id"]: job for job in ok(http.get("/training-jobs", headers=read))["jobs"]}
    assert (jobs[good]["state"], jobs[bad]["state"]) == ("succeeded", "rejected")
    assert "worse than guessing" in jobs[bad]["error"]
    eventually(
        lambda: ok(http.post("/basket-size", headers=read))["size"] == pytest.approx(answer["size"] + 0.01)
    )
    ok(http.post("/models/size/rollback", headers=admin))
    assert ok(http.post("/basket-size", headers=read)) == answer
