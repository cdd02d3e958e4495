"""Real `pannier` processes, each with a home and a database that the test set up."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from app.artifacts.repository import Artifacts, new_version
from app.database.connection import Database
from app.database.versions import read_database_time, read_pointers, record_version
from tests.support.ports import free_port

PANNIER = Path(sys.executable).with_name("pannier")


def eventually(condition, seconds=60):
    """The first true result. The limit is a generous guard against hanging, not a measurement."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


class Process:
    def __init__(self, command, folder, env, **options):
        self.folder = folder
        self._log = Path(tempfile.mkstemp(dir=folder, suffix=".log")[1])
        with self._log.open("w") as log:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )

    @property
    def log(self):
        return self._log.read_text()

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def close(self):
        self.signal(signal.SIGKILL)
        self.popen.wait()

    def connect(self, port):
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)

        def answers():
            assert self.popen.poll() is None, self.log
            with suppress(httpx.TransportError):
                return self.http.get("/health").is_success

        eventually(answers, 240)
        return self


class Site:
    """A folder and the settings that its commands run with."""

    def __init__(self, folder, **settings):
        self.folder, self.program, self._started = folder, [PANNIER], []
        self.env = os.environ | {"OMP_NUM_THREADS": "1", "TMPDIR": str(folder)} | settings

    def close(self):
        for process in self._started:
            process.close()

    def run(self, *words, exit_code=0, **options):
        command = [*self.program, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, **options
        )
        assert done.returncode == exit_code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def start(self, *words, **options):
        self._started.append(Process([*self.program, *words], self.folder, self.env, **options))
        return self._started[-1]

    def serve(self, *words, trains=False, **options):
        """Unless it `trains`, queued jobs are left to the test."""
        port, idle = free_port(), [] if trains else ["--no-jobs"]
        return self.start("serve", "--port", port, *idle, *words, **options).connect(port)

    @contextmanager
    def database(self):
        url = self.env.get("PANNIER_DATABASE_URL", f"sqlite:///{self.folder}/.pannier/pannier.db")
        with closing(Database(url)) as database:
            yield database

    def active(self, model):
        with self.database() as database:
            return read_pointers(database)[model].active_version

    def republish(self, model, spoil=lambda folder: None, change=lambda bundle: None):
        """Make a copy of the active version go live, which is much quicker than training another."""
        artifacts = Artifacts(None, self.folder / ".pannier")
        bundle, manifest = artifacts.load(model, self.active(model))
        manifest = {k: v for k, v in manifest.items() if k not in ("format", "files")} | {
            "version": new_version()
        }
        change(bundle)
        artifacts.write(bundle, manifest)
        spoil(self.folder / ".pannier/artifacts" / model / manifest["version"])
        with self.database() as database:
            assert record_version(database, manifest, read_database_time(database), None)
        return manifest["version"]
