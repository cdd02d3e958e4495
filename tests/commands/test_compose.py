"""The compose file's own commands, in its order, on a real Postgres but outside containers."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from dotenv import dotenv_values

from tests.support.ports import free_port
from tests.support.postgres import Postgres
from tests.support.processes import Site, eventually
from tests.support.replies import ok, refused

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert [port.partition(":")[0] for port in ports] == ["127.0.0.1"]


def test_the_services_end_in_a_trained_and_guarded_server(postgres, tmp_path, simulated):
    own = Postgres(postgres.binaries)
    with closing(Site(tmp_path, POSTGRES_ADDRESS=f"127.0.0.1:{own.port}", PANNIER_API_KEY="")) as site:
        drawn = []
        for _ in range(2):
            subprocess.run(ROOT / "docker/make-secrets.sh", cwd=tmp_path, env=site.env, check=True)
            drawn.append(dotenv_values(tmp_path / ".env"))
        assert drawn[0] == drawn[1]
        own.password = (tmp_path / "postgres-password").read_text().strip()
        with own:
            own.empty_database("pannier")
            site.run(*SERVICES["migrate"]["command"])
            port = free_port()
            # The last --host wins, which keeps the test on loopback.
            http = (
                site.start(*SERVICES["api"]["command"], "--host", "127.0.0.1", "--port", port)
                .connect(port)
                .http
            )
            site.start(*SERVICES["trainer"]["command"])
            ok(http.get("/ready"))
            site.run(*SERVICES["trainer"]["healthcheck"]["test"][2:])
            orders = simulated.lines.filter(status="sale").select("transaction_id", "item").head(3_000)
            site.run("import", "-", input=orders.write_csv())
            refused(http.post("/recommend", json={"items": []}), 401)
            http.headers["X-API-Key"] = drawn[0]["PANNIER_API_KEY"]
            eventually(lambda: http.post("/recommend", json={"items": ["flour"]}).is_success, 240)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_a_windows_checkout_keeps_the_scripts_line_ends(tmp_path):
    script = "docker/make-secrets.sh"
    checkout = ["git", "-c", "core.autocrlf=true", "checkout-index", f"--prefix={tmp_path}/", script]
    subprocess.run(checkout, cwd=ROOT, check=True)
    assert b"\r" not in (tmp_path / script).read_bytes()
