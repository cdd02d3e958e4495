"""A throwaway PgBouncer in transaction mode, in front of a test's Postgres."""

import os
import shutil
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest

from tests.support.ports import free_port
from tests.support.processes import Process, eventually


@contextmanager
def pgbouncer(postgres, name):
    """Gives the URL of that database through the pooler, which takes its server connections in turn."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        reason = "PgBouncer is not installed"
        pytest.fail(reason) if os.environ.get("REQUIRE_POSTGRES") else pytest.skip(reason)
    port = free_port()
    (postgres.folder / "users.txt").write_text(f'"pannier" "{postgres.password}"\n')
    (postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = md5\nauth_file = users.txt\npool_mode = transaction\nserver_round_robin = 1\n"
    )
    url = postgres.url(name).replace(f":{postgres.port}/", f":{port}/")

    def answers():
        assert pooler.popen.poll() is None, pooler.log
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    command = [program, "pgbouncer.ini"]
    with closing(Process(command, postgres.folder, os.environ, user=postgres.user)) as pooler:
        eventually(answers)
        with psycopg.connect(url) as first, psycopg.connect(url) as second:
            assert len({one.execute("SELECT pg_backend_pid()").fetchone() for one in (first, second)}) == 2
        yield url
