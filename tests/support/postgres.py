"""A throwaway Postgres server on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.ports import free_port


def find_binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    def __init__(self, binaries):
        self.binaries, self.port, self.password = binaries, free_port(), secrets.token_hex(8)
        self.folder = Path(tempfile.mkdtemp(prefix="pannier-postgres-"))
        # Postgres refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run(
            "initdb", "-D", "data", "-U", "pannier", "--pwfile=password", "-A", "md5", "-E", "UTF8", "-N"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "fast")

    def url(self, name):
        return f"postgres://pannier:{self.password}@127.0.0.1:{self.port}/{name}"

    def empty_database(self, name="test"):
        """Emptied and not made anew, since a database is a thousand files."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            others = "FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"
            connection.execute(f"SELECT pg_terminate_backend(pid) {others}", [name])
            with suppress(psycopg.errors.DuplicateDatabase):
                connection.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(self.url(name), autocommit=True) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self.url(name)

    def run(self, program, *words):
        command = [self.binaries / program, *words]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
