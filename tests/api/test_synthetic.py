import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.core.errors import Busy
from app.core.settings import Settings
from app.serving.service import Service
from app.serving.synthetic import Generation, GenerationRequest
from tests.support.replies import ok, recommended, refused
from training.kinds import KINDS


@pytest.fixture
def http(sqlite_server):
    return sqlite_server.http


def generate(http, **body):
    return ok(http.post("/synthetic-baskets", json=body))


def test_a_fresh_seed_is_echoed_and_repeats_the_baskets_idle_or_under_load(http):
    first = generate(http, count=2_500, containing=["flour"])
    assert (len(first["baskets"]), first["method"]) == (2_500, "sequential")
    assert all("flour" in basket and len(basket) == len(set(basket)) for basket in first["baskets"])
    assert generate(http, count=2_500, containing=["flour"])["baskets"] != first["baskets"]
    with ThreadPoolExecutor(8) as threads:
        again = [
            threads.submit(generate, http, count=2_500, containing=["flour"], seed=first["seed"])
            for _ in range(3)
        ]
        assert all(threads.map(lambda _: recommended(http, ["eggs"]), range(100)))
    assert [future.result() for future in again] == [first] * 3


def test_store_and_dates_are_conditions(http, simulated):
    plain = generate(http, count=50, seed=1)
    for condition in (
        {"store": simulated.lines["store"][0]},
        {"since": "2024-12-01"},
        {"until": "2024-08-31"},
    ):
        assert generate(http, count=50, seed=1, **condition) != plain


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"count": 10_001}, "count"),
        ({"containing": ["flour", "xyz"]}, "'xyz'"),
        ({"store": "Moon"}, "Moon"),
        ({"since": "2031-01-01"}, "Choose days from 2024"),
        ({"steps": 5}, "paper recipe"),
        ({"seed": -1}, "seed"),
    ],
)
def test_refusals(http, body, named):
    assert named in refused(http.post("/synthetic-baskets", json={"count": 1} | body), 422)


def test_the_excess_is_refused_and_a_client_that_hangs_up_stops_its_work(origin, monkeypatch):
    made, chunks = [], Generation.chunks
    monkeypatch.setattr(
        Generation, "chunks", lambda *args: (made.append(1) or chunk for chunk in chunks(*args))
    )
    service = Service(Settings(home=origin.folder / ".pannier"), KINDS)
    service.registry.refresh("baskets")

    async def impatient():
        hung_up = iter([False, True])

        async def gone():
            return next(hung_up)

        return await service.generate(GenerationRequest(), 10_000, gone)

    async def crowd():
        return await asyncio.gather(*(impatient() for _ in range(6)), return_exceptions=True)

    results = asyncio.run(crowd())
    assert [type(result) for result in results] == [type(None)] * 4 + [Busy] * 2
    assert len(made) == 4
    assert asyncio.run(impatient()) is None
