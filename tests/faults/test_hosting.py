"""Postgres, S3 and the network as hosts provide them."""

import resource
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psycopg
import pytest

from app.artifacts.bundle import Bundle
from app.artifacts.repository import Artifacts
from app.core.errors import BadInput, Unavailable
from app.core.jit import jit
from app.database.connection import Database
from app.database.migrate import prepare
from app.database.queries import read_totals, read_transaction
from tests.support.pgbouncer import pgbouncer
from tests.support.processes import eventually
from tests.support.receipts import put, receipt
from tests.support.replies import ok, post_orders, refused
from tests.support.trained import restored


def administer(postgres, *statements, name="postgres"):
    with psycopg.connect(postgres.url(name), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def test_everything_works_behind_pgbouncer_in_transaction_mode(origin, tmp_path, postgres):
    postgres.empty_database()
    with pgbouncer(postgres, "test") as url, restored(origin, tmp_path, f"{url}?pgbouncer=true") as site:
        server, key = site.serve(), site.json("keys", "create", "--scope", "admin")
        http = server.http
        http.headers["X-API-Key"] = key["key"]
        for number in range(12):  # psycopg would prepare a statement at its sixth use
            ok(post_orders(http, {"transaction_id": f"new {number}", "shopper_id": "c17", "items": ["eggs"]}))
            ok(http.post("/propensity", json={"shopper_id": "c17"}))
        ok(http.post("/imports", content=b"order_id,sku\nuploaded,eggs\n"))
        assert ok(http.delete("/shoppers/c17"))["erased_transactions"] > 12
        assert (
            site.json("train", "--only", "shoppers", "--horizon-days", 14)["models"][0]["state"] == "active"
        )
        site.run("keys", "revoke", key["id"])
        refused(http.get("/models"), 401)
        assert '"error"' not in server.log


def test_a_connection_that_was_dropped_while_idle_is_replaced(postgres):
    with closing(Database(postgres.empty_database())) as database:
        prepare(database, create=True)
        administer(postgres, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'test'")
        time.sleep(1.1)
        assert put(database, receipt("1", "tea")).new.transactions == 1


def test_a_database_that_is_not_utf8_is_refused_or_if_in_use_keeps_text_right(postgres, monkeypatch):
    administer(postgres, "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with closing(Database(postgres.url("latin"))) as database:
        with pytest.raises(BadInput, match="ENCODING 'UTF8'"):
            prepare(database, create=True)
        monkeypatch.setattr("app.database.migrate._check_encoding", lambda *_: None)  # as 0.1.0 made one
        prepare(database, create=True)
        put(database, receipt("crème", "Käse"))
        assert read_transaction(database, "crème")["items"][0]["item"] == "Käse"
        with pytest.raises(Unavailable, match="not in UTF-8"):
            put(database, receipt("2", "чай"))


def test_a_urls_own_options_win_and_an_unknown_one_is_named(postgres):
    with (
        closing(Database(f"{postgres.empty_database()}?connect_timeout=42")) as database,
        database.read() as one,
    ):
        assert one.connection.driver_connection.info.get_parameters()["connect_timeout"] == "42"
    with pytest.raises(BadInput, match="'schema'"):
        Database(f"{postgres.url('test')}?schema=shop")


def test_a_read_only_database_is_read_and_says_why_it_takes_no_write(postgres):
    with closing(Database(url := postgres.empty_database())) as database:
        prepare(database, create=True)
    with closing(Database(f"{url}?options=-c%20default_transaction_read_only%3Don")) as database:
        prepare(database, create=True)
        assert read_totals(database).transactions == 0
        with pytest.raises(Unavailable, match="is read-only"):
            put(database, receipt("1", "tea"))


def test_a_user_who_may_not_create_tables_is_told_so(postgres):
    url = postgres.empty_database()
    administer(
        postgres, "CREATE USER guest PASSWORD 'guest'", "GRANT USAGE ON SCHEMA public TO guest", name="test"
    )
    with (
        closing(Database(url.replace(f"pannier:{postgres.password}", "guest:guest"))) as database,
        pytest.raises(Unavailable, match="Let the user create tables"),
    ):
        prepare(database, create=True)


@pytest.fixture
def other_provider(s3, monkeypatch):
    """A proxy to the local S3 that refuses AWS's newer checksums, and on request any deletion."""
    upstream = httpx.Client(base_url=s3.endpoint, trust_env=False)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if any("checksum" in f"{name} {value}".lower() for name, value in self.headers.items()):
                reply = httpx.Response(501, text="<Error><Code>NotImplemented</Code></Error>")
            elif self.command == "DELETE" and proxy.keeps_files:
                reply = httpx.Response(403, text="<Error><Code>AccessDenied</Code></Error>")
            else:
                reply = upstream.request(self.command, self.path, content=body, headers=dict(self.headers))
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy, upstream:
        proxy.keeps_files, proxy.url = False, s3.url
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.server_port}")
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()


def test_another_s3_provider_keeps_versions_and_a_failed_deletion_is_told(other_provider, tmp_path):
    trainer, replica, late = (Artifacts(other_provider.url, tmp_path / home) for home in "abc")
    trainer.write(Bundle(values={"a": 1}), {"model": "m", "version": "v"})
    other_provider.keeps_files = True
    with pytest.raises(Unavailable, match="PermissionError"):
        trainer.remove("m", "v")
    assert replica.load("m", "v")[0].values == {"a": 1}
    other_provider.keeps_files = False
    trainer.remove("m", "v")
    with pytest.raises(Unavailable, match="cannot be loaded"):
        late.load("m", "v")


def test_s3_without_its_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(BadInput, match=r"\[s3\]"):
        Artifacts("s3://shop/pannier", tmp_path)


def test_an_idle_connection_outlasts_the_usual_five_seconds(sqlite_server):
    address = sqlite_server.http.base_url
    with closing(HTTPConnection(address.host, address.port)) as connection:
        for pause in (5.5, 0):
            connection.request("GET", "/health")
            assert connection.getresponse().read() == b'{"status":"ok"}'
            time.sleep(pause)


def test_a_server_starts_on_a_full_disk_and_writes_again_once_there_is_room(site, tmp_path):
    def no_room():  # to a writer, a limit of zero on file size is a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

    site.env["NUMBA_CACHE_DIR"] = str(tmp_path / "compiled")
    with site.database() as database, database.write() as connection:  # one model is quicker to compile
        connection.exec_driver_sql("UPDATE models SET active_version = NULL WHERE model != 'visits'")
    server = site.serve(trains=True, preexec_fn=no_room)
    http, order = server.http, {"transaction_id": "new", "items": ["eggs"]}
    ok(http.post("/propensity", json={"model": "visits", "features": {"pages": 3, "channel": "email"}}))
    assert ok(http.get("/shoppers/c17"))["total"] > 0
    assert "free space" in refused(post_orders(http, order), 503)

    site.run("erase", "c17")  # by a process that has room
    refused(http.get("/shoppers/c17"), 404)
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: post_orders(http, order).is_success)


def test_loops_compile_where_no_folder_can_be_written():
    def twice(number):
        return 2 * number

    twice.__code__ = twice.__code__.replace(co_filename="/no/such/folder/loops.py")
    assert jit(twice)(21) == 42
