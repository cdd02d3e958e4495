import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.support.postgres import Postgres
from tests.support.processes import eventually
from tests.support.replies import ok, post_orders, refused
from tests.support.traffic import anonymous, personal, propensity, synthetic, traffic
from tests.support.trained import restored


@contextmanager
def stopped(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


@contextmanager
def stalled(postgres):
    """Its connections stay open and nothing answers."""
    main = (postgres.folder / "data/postmaster.pid").read_text().split()[0]
    os.kill(int(main), signal.SIGSTOP)
    children = subprocess.run(["pgrep", "-P", main], capture_output=True, text=True).stdout.split()

    def send(number):
        for pid in (main, *children):
            with suppress(ProcessLookupError):
                os.kill(int(pid), number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def body(http, number):
    return post_orders(http, {"transaction_id": f"posted-{number}", "items": ["eggs"]})


def listing(http, _):
    return http.get("/models")


def downloading(http, _):
    return http.get("/campaign-list")


def uploading(http, _):
    return http.post("/imports", content=b"order_id,item\nuploaded,eggs\n")


def test_anonymous_answers_outlast_postgres_and_the_rest_recovers_alone(origin, postgres, tmp_path):
    with (
        Postgres(postgres.binaries) as own,
        restored(origin, tmp_path, own.empty_database("postgres")) as site,
    ):
        server = site.serve()
        http = server.http
        with traffic(server, anonymous, synthetic) as spared, traffic(server, personal, body) as dependent:
            for outage in (stopped, stalled):
                with outage(own):
                    for ask in (personal, propensity, body, listing, downloading, uploading):
                        assert own.password not in refused(ask(http, 0), 503)
                    ok(http.get("/ready"))
                    ok(http.post("/recommend/batch", json={"requests": [{"items": []}]}))
                    ok(
                        http.post(
                            "/propensity", json={"model": "visits", "features": {"pages": 1, "channel": "a"}}
                        )
                    )
                    eventually(lambda: "pannier_store_up 0.0" in http.get("/metrics").text)
                eventually(lambda: all(ask(http, 0).is_success for ask in (personal, propensity, body)))
                eventually(lambda: "pannier_store_up 1.0" in http.get("/metrics").text)
        assert (spared.keys(), dependent.keys()) == ({200}, {200, 503})
        assert own.password not in server.log
