import signal
from contextlib import closing
from functools import partial

import polars as pl

from app.database.queries import stored_times
from tests.support.processes import Site, eventually
from tests.support.replies import ok, post_orders, refused
from tests.support.traffic import anonymous, personal, propensity, traffic


def write_many(site, count):
    number = pl.int_range(count)
    pl.select(
        transaction_id=pl.format("bulk-{}", number // 2), item=pl.format("item-{}", number % 50)
    ).write_parquet(site.folder / "bulk.parquet")


def writer(acknowledged, name, http, number):
    ids = [f"{name}-{number}-{part}" for part in "ab"]
    reply = post_orders(http, *({"transaction_id": one, "items": ["eggs"]} for one in ids))
    if reply.is_success:
        acknowledged += ids
    assert reply.is_success or reply.headers["retry-after"]
    return reply


def test_every_acknowledged_transaction_survives_a_killed_server(any_site):
    server, acknowledged = any_site.serve(), []
    with traffic(server, *(partial(writer, acknowledged, name) for name in "wxyz")) as statuses:
        eventually(lambda: statuses[200] > 60)
        server.signal(signal.SIGKILL)
        eventually(lambda: statuses["no answer"])
    with any_site.database() as database:
        assert stored_times(database, acknowledged).keys() == set(acknowledged)


def test_a_server_told_to_stop_finishes_what_it_has_begun(site):
    server = site.serve()
    with site.database() as database, traffic(server, partial(writer, [], "w")) as statuses:
        with database.write():  # the next post waits here, inside the server
            answered = statuses.total()
            for _ in range(50):
                anonymous(server.http, 0)
            waiting = statuses[200]
            server.popen.send_signal(signal.SIGTERM)
            eventually(lambda: "Waiting for connections to close" in server.log)
        server.popen.wait(60)
    assert statuses[200] == waiting + 1 > answered


def test_replicas_see_each_others_writes_and_replacements_never_mix(any_site):
    first, second = any_site.serve(), any_site.serve()
    ok(post_orders(first.http, {"transaction_id": "t", "shopper_id": "new", "items": ["eggs"]}))
    assert ok(second.http.post("/recommend", json={"items": [], "shopper_id": "new"}))["basis"] == "shopper"
    ok(second.http.delete("/shoppers/new"))
    refused(first.http.post("/propensity", json={"shopper_id": "new"}), 404)
    ok(first.http.patch("/items", json={"items": [{"item": "eggs", "available": False}]}))
    eventually(
        lambda: (
            not ok(second.http.post("/recommend", json={"items": [], "candidates": ["eggs"]}))[
                "recommendations"
            ]
        )
    )

    def replacing(step, mark, http, number):
        items = [f"{mark}-{number}-{n}" for n in range(3)]
        return post_orders(
            http,
            *({"transaction_id": f"shared-{n}", "items": items} for n in range(30)[::step]),
            replace=True,
        )

    with (
        traffic(first, partial(replacing, 1, "a"), partial(replacing, -1, "b")) as here,
        traffic(second, partial(replacing, -1, "c"), partial(replacing, 1, "d")) as there,
    ):
        eventually(lambda: min(here.total(), there.total()) > 25)
    assert (here + there).keys() == {200}
    stored = [ok(first.http.get(f"/transactions/shared-{n}"))["items"] for n in range(30)]
    assert len({line["item"].rpartition("-")[0] for lines in stored for line in lines}) == 1


def test_a_large_sqlite_import_during_training_and_posts(site):
    write_many(site, 600_000)
    server, acknowledged = site.serve(), []
    with (
        traffic(server, anonymous, personal, propensity) as reads,
        traffic(server, partial(writer, acknowledged, "w")) as writes,
    ):
        training = site.start("train", "--only", "shoppers", "--horizon-days", 14, "--until", "2024-12-31")
        site.run("import", "bulk.parquet")
        assert training.popen.wait(240) == 0, training.log
    assert reads.keys() == {200}
    assert writes.keys() - {503} == {200}
    with site.database() as database:
        assert len(stored_times(database, [*acknowledged, "bulk-0", "bulk-299999"])) == len(acknowledged) + 2


def test_a_killed_import_stores_nothing(site):
    write_many(site, 600_000)
    before, wal = site.json("status"), site.folder / ".pannier/pannier.db-wal"
    importing = site.start("import", "bulk.parquet")
    eventually(lambda: wal.exists() and wal.stat().st_size > 2**20)
    importing.close()
    assert site.json("status") == before


def test_eight_cold_starts_make_one_migration(database_url, tmp_path):
    with closing(Site(tmp_path, PANNIER_DATABASE_URL=database_url)) as site:
        starts = [site.start("migrate") for _ in range(8)]
        assert [start.popen.wait(120) for start in starts] == [0] * 8, [start.log for start in starts]
        assert sum("now has" in start.log for start in starts) == 1
