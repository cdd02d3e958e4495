"""Builds the image, and runs the compose services' own commands in it, in order, up to all three answers.

It needs buildah and Postgres's binaries, but no Docker engine. Its arguments go to `buildah build`.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml
from dotenv import dotenv_values

from pannier.demo.grocer import simulate
from tests.support.ports import free_port
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import Process, eventually
from tests.support.replies import ok, refused

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
IMAGE = "localhost/pannier-check"
USER_ID = 10001


def buildah(*words):
    return subprocess.run(["buildah", *words], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Compose:
    """One container for each service, with folders for the volumes, on this machine's own network."""

    def __init__(self, folder, stack):
        self.folder, self._stack, self._containers = folder, stack, {}
        folder.chmod(0o755)
        for volume in ("config", "data"):
            (folder / volume).mkdir()
            os.chown(folder / volume, USER_ID, USER_ID)

    def command(self, name, *words, **environment):
        if name not in self._containers:
            self._containers[name] = buildah("from", "--pull-never", IMAGE)
            self._stack.callback(buildah, "rm", self._containers[name])
        service = SERVICES[name]
        # Compose gives a variable such as ${NAME:-} an empty value.
        given = {key: "" if "${" in value else value for key, value in service["environment"].items()}
        options = [f"--volume={self.folder}/{volume}" for volume in service["volumes"]]
        options += [f"--env={key}={value}" for key, value in (given | environment).items()]
        words = words or (*service.get("entrypoint", ["pannier"]), *service["command"])
        return ["buildah", "run", *options, self._containers[name], "--", *map(str, words)]

    def run(self, name, *words, given="", **environment):
        print(f"-- {name}", *words, flush=True)
        subprocess.run(self.command(name, *words, **environment), input=given, text=True, check=True)

    def start(self, name, *more):
        print(f"-- {name}", flush=True)
        process = Process([*self.command(name), *more], self.folder, os.environ)
        self._stack.callback(process.close)
        self._stack.callback(stop, process)
        return process


def stop(process):
    """The program has a session of its own, so it is found through its parents."""
    family = [str(process.popen.pid)]
    for parent in family:
        family += subprocess.run(["pgrep", "-P", parent], capture_output=True, text=True).stdout.split()
    subprocess.run(["kill", "-KILL", *family], capture_output=True)


def main():
    subprocess.run(["buildah", "build", "--tag", IMAGE, *sys.argv[1:], ROOT], check=True)
    with ExitStack() as stack:
        compose = Compose(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)
        postgres, port = Postgres(find_binaries()), free_port()
        compose.run("secrets", POSTGRES_ADDRESS=f"127.0.0.1:{postgres.port}")
        postgres.password = (compose.folder / "config/postgres-password").read_text().strip()
        stack.enter_context(postgres).empty_database("pannier")
        compose.run("migrate")
        # The last --host wins, which keeps the check on loopback.
        api = compose.start("api", "--host", "127.0.0.1", "--port", port).connect(port)
        http = api.http
        trainer = compose.start("trainer")
        health = [word.replace(":8000/", f":{port}/") for word in SERVICES["api"]["healthcheck"]["test"][1:]]
        compose.run("api", *health)
        compose.run("trainer", *SERVICES["trainer"]["healthcheck"]["test"][1:])
        compose.run("trainer", "python", "-c", f"import os, s3fs; assert os.getuid() == {USER_ID}")
        orders = simulate(shoppers=300).lines.drop("updated_at").write_csv()
        compose.run("trainer", "pannier", "import", "-", given=orders)

        refused(http.post("/recommend", json={"items": []}), 401)
        http.headers["X-API-Key"] = dotenv_values(compose.folder / "config/.env")["PANNIER_API_KEY"]

        def is_trained():
            assert trainer.popen.poll() is None, trainer.log
            return ok(http.get("/ready"))["models"].keys() == {"baskets", "shoppers"}

        eventually(is_trained, 600)
        for route, body, field in (
            ("/recommend", {"items": ["flour", "eggs"], "k": 2}, "recommendations"),
            ("/propensity", {"shopper_id": "c17"}, "probability"),
            ("/synthetic-baskets", {"count": 2, "seed": 0}, "baskets"),
        ):
            answer = ok(http.post(route, json=body))[field]
            assert answer
            print(f"-- POST {route}: {answer}")
        assert {path.name for path in (compose.folder / "data").iterdir()} == {"artifacts"}
    print("The image passed.")


if __name__ == "__main__":
    main()
