"""One simulated shop, trained once through the command line, which tests restore where they need it."""

from contextlib import closing

import numpy as np
import polars as pl
import pytest

from pannier.demo.grocer import simulate
from tests.support.processes import Site


@pytest.fixture(scope="session")
def simulated():
    return simulate(shoppers=300, days=200)


@pytest.fixture(scope="session")
def visits():
    """A labelled table in which pages and the channel matter."""
    rng = np.random.default_rng(0)
    pages, channel = rng.poisson(6, 1_500), rng.choice(["email", "search", "social"], 1_500)
    chance = 1 / (1 + np.exp(4 - 0.4 * pages - 1.5 * (channel == "email")))
    columns = {"pages": pages, "channel": channel, "note": rng.choice(["x", "y"], 1_500)}
    return pl.DataFrame({"visit_id": np.arange(1_500), **columns, "bought": rng.random(1_500) < chance})


@pytest.fixture(scope="session")
def origin(tmp_path_factory, simulated, visits):
    site = Site(tmp_path_factory.mktemp("origin"))
    simulated.lines.write_parquet(site.folder / "orders.parquet")
    simulated.catalogue.write_csv(site.folder / "items.csv")
    visits.write_csv(site.folder / "visits.csv")
    site.run("import", "orders.parquet")
    site.run("import-items", "items.csv")
    site.run("train", "--horizon-days", 14)
    site.run("train-table", "visits.csv", "--label", "bought", "--name", "visits", "--ignore", "note")
    site.run("backup", "backup")
    return site


def restored(origin, folder, url=None, **settings):
    site = Site(folder, **settings | ({"PANNIER_DATABASE_URL": url} if url else {}))
    site.run("restore", origin.folder / "backup")
    return closing(site)


@pytest.fixture
def site(origin, tmp_path):
    """The trained shop on SQLite."""
    with restored(origin, tmp_path) as made:
        yield made


@pytest.fixture
def postgres_site(origin, tmp_path, postgres):
    with restored(origin, tmp_path, postgres.empty_database()) as made:
        yield made


@pytest.fixture(params=["site", "postgres_site"])
def any_site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def sqlite_server(origin, tmp_path_factory):
    with restored(origin, tmp_path_factory.mktemp("sqlite")) as made:
        yield made.serve()


@pytest.fixture(scope="session")
def postgres_server(origin, tmp_path_factory, postgres):
    with restored(origin, tmp_path_factory.mktemp("postgres"), postgres.empty_database("served")) as made:
        yield made.serve()


@pytest.fixture(params=["sqlite_server", "postgres_server"])
def http(request):
    """A client of a live server on each database. Tests share these, so they use ids of their own."""
    return request.getfixturevalue(request.param).http
