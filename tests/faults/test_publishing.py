import json
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from app.core.settings import Settings
from app.database import jobs
from app.database.versions import activate
from app.serving.shop import Shop
from app.serving.versions import prune, roll_back
from tests.support.processes import eventually
from tests.support.replies import ok, refused
from tests.support.traffic import anonymous, personal, propensity, synthetic, traffic
from tests.support.trained import restored
from tests.support.versions import overwrite, truncate
from training.kinds import KINDS

SHOPPERS = {"only": "shoppers", "horizon_days": 14}


def model_entry(server, name):
    return next(entry for entry in ok(server.http.get("/models"))["models"] if entry["model"] == name)


def job_of(site, job_id=1):
    with site.database() as database:
        return jobs.read_jobs(database, job_id)[0]


def test_a_killed_or_paused_worker_publishes_nothing_and_another_finishes_the_job(postgres_site):
    site, before = postgres_site, postgres_site.active("shoppers")
    server = site.serve()
    queued = ok(server.http.post("/training-jobs", json=SHOPPERS), 202)
    for attempt, fault in enumerate([signal.SIGKILL, signal.SIGSTOP], 1):
        worker = site.start("worker", "--lease", 3)
        eventually(lambda: job_of(site)["attempts"] == attempt, 120)  # noqa: B023
        worker.signal(fault)
    assert site.active("shoppers") == before
    site.start("worker")
    assert eventually(lambda: job_of(site)["attempts"] == 3, 120)
    worker.signal(signal.SIGCONT)
    eventually(lambda: job_of(site)["finished"] and "lease ran out" in worker.log, 240)
    job = ok(server.http.get(f"/training-jobs/{queued['id']}"))
    versions = [v["version"] for v in ok(server.http.get("/models/shoppers/versions"))["versions"]]
    assert (job["state"], versions) == ("succeeded", [job["models"][0]["version"], before])
    eventually(lambda: ok(propensity(server.http, 0))["model_version"] == versions[0])


def test_a_schedule_reports_progress_and_a_stopped_worker_hands_its_job_back(site):
    worker = site.start("worker", "--every", "24h")
    with site.database() as database:
        eventually(lambda: any(job["progress"] for job in jobs.read_jobs(database)), 120)
        worker.popen.send_signal(signal.SIGTERM)
        worker.popen.wait(120)
        assert [(job["state"], job["attempts"]) for job in jobs.read_jobs(database)] == [("queued", 0)]
        jobs.finish(database, jobs.claim(database, 60), "succeeded", [], None)
        jobs.enqueue(database, {"config": {"generator": {"width": 0}}})
    site.run("worker", "--every", "24h", "--until-idle")
    job = job_of(site, 2)
    assert (job["state"], job["attempts"], "width" in job["error"]) == ("failed", 1, True)


def test_a_full_disk_while_publishing_leaves_no_partial_version(site):
    def no_room():  # to a writer, a limit on file size is a disk that fills up mid-file
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    before = site.active("shoppers")
    done = site.run("train", "--only", "shoppers", "--horizon-days", 14, exit_code=1, preexec_fn=no_room)
    assert "could not be written" in done.stderr
    assert [path.name for path in (site.folder / ".pannier/artifacts/shoppers").iterdir()] == [before]
    assert site.active("shoppers") == before


def from_the_future(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    overwrite(folder / "manifest.json", json.dumps(manifest | {"format": 99}).encode())


def poison(bundle):
    bundle.parts["generator"].parts["network"].arrays["entry.bias"][0] = np.nan


def failing(server, version):
    eventually(lambda: version in (model_entry(server, "baskets")["error"] or ""))
    return model_entry(server, "baskets")


def test_an_unfit_version_is_visible_and_the_old_one_keeps_serving(site):
    server, good = site.serve(), site.active("baskets")
    faults = {
        "checksum": {"spoil": truncate},
        "newer Pannier": {"spoil": from_the_future},
        "not finite": {"change": poison},
    }
    with traffic(server, anonymous, synthetic) as statuses:
        for named, fault in faults.items():
            bad = site.republish("baskets", **fault)
            entry = failing(server, bad)
            assert (named in entry["error"], entry["serving_version"]) == (True, good)
            assert 'pannier_model_load_failing{model="baskets"} 1.0' in server.http.get("/metrics").text
            assert named in refused(server.http.post(f"/models/baskets/versions/{bad}/activate"), 503)
            ok(server.http.get("/ready"))
            if named == "not finite":
                assert "baskets" in refused(
                    site.serve().http.get("/ready"), 503
                )  # a new replica has no old one
            ok(server.http.post(f"/models/baskets/versions/{good}/activate"))
            assert model_entry(server, "baskets")["error"] is None
    assert statuses.keys() == {200}


def test_replicas_share_only_postgres_and_s3_and_outlast_the_bucket(origin, postgres, s3, tmp_path):
    url = postgres.empty_database()
    with restored(origin, tmp_path, url, PANNIER_ARTIFACTS=s3.url) as site:
        old = site.active("shoppers")
        site.run("train", "--only", "shoppers", "--horizon-days", 14)
        new = site.active("shoppers")
        site.env["PANNIER_HOME"] = "replica"
        server = site.serve()
        assert ok(propensity(server.http, 0))["model_version"] == new != old
        s3.signal(signal.SIGKILL)
        with site.database() as database:
            activate(database, "shoppers", old)
        assert s3.url in eventually(lambda: model_entry(server, "shoppers")["error"])
        assert ok(propensity(server.http, 0))["model_version"] == new


def workers(server):
    return Path(f"/proc/{server.popen.pid}/task/{server.popen.pid}/children").read_text().split()


def resident_megabytes(server):
    return (
        sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in workers(server)) * 4096 / 2**20
    )


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads memory from /proc")
def test_switching_and_pruning_under_load_fails_no_request_and_holds_no_memory(postgres_site):
    site, sizes = postgres_site, []
    server = site.serve("--workers", 2)

    def all_serve(version):
        answers = (server.http.get("/ready", headers={"Connection": "close"}) for _ in range(8))
        return all(ok(answer)["models"]["baskets"] == version for answer in answers)

    with (
        traffic(server, anonymous, anonymous, personal, propensity, synthetic) as statuses,
        site.database() as database,
    ):
        shop = Shop(Settings(home=site.folder / ".pannier"), database, KINDS)
        for number in range(16):
            version = site.republish("baskets")
            if number % 4 == 3:
                version = roll_back(shop, "baskets")["version"]
            prune(shop, None, keep=0)
            eventually(lambda: all_serve(version))  # noqa: B023
            sizes.append(resident_megabytes(server))
    assert statuses.keys() == {200}
    assert len(list((site.folder / ".pannier/artifacts/baskets").iterdir())) <= 2
    assert sizes[-1] - sizes[7] < 25
    mapped = {
        line.split("/baskets/")[1].split("/")[0]
        for pid in workers(server)
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
        if "/artifacts/baskets/" in line
    }
    assert len(mapped) <= 2
