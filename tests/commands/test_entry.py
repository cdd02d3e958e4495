import re
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.ports import free_port
from tests.support.processes import Site
from tests.support.replies import ok


def test_help_loads_no_heavy_library():
    script = "import sys, pannier.cli\ntry: pannier.cli.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    )
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "polars", "sqlalchemy", "pydantic", "fastapi"}


@pytest.mark.parametrize(
    "words",
    [
        "status",
        "train",
        "export out.csv",
        "score out.csv",
        "generate out.csv --count 1",
        "models list",
        "keys list",
        "backup b",
    ],
)
def test_a_command_that_reads_creates_no_store(shop, words):
    result = shop.run(*words.split())
    assert (result.exit_code, "pannier import" in result.stderr) == (1, True)
    assert not list(shop.folder.iterdir())


def test_settings_come_from_a_dotenv_file_and_a_bad_one_is_named(shop, postgres):
    (shop.folder / ".env").write_text(f"PANNIER_DATABASE_URL={postgres.empty_database()}\nOTHER=1\n")
    said = shop.run("migrate").stdout + shop.run("status").stderr
    assert (said.count("Postgres database test"), postgres.password in said) == (2, False)
    (shop.folder / ".env").write_text("PANNIER_TIMEZONE=Mars/Olympus\n")
    assert "PANNIER_TIMEZONE" in shop.run("status").stderr


def test_the_demo_answers_its_own_suggestions_and_leaves_the_users_folder_alone(tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit('the user\\'s own app')")
    (tmp_path / ".env").write_text("PANNIER_DATABASE_URL=sqlite:///real.db\nPANNIER_API_KEY=secret\n")
    with closing(Site(tmp_path, PANNIER_HOME=str(tmp_path / "real"))) as site:
        port = free_port()
        demo = site.start("demo", "--port", port).connect(port)
        assert "simulated" in demo.log
        suggested = re.findall(r"^curl \S+(/\S+) .* -d '(.*)'$", demo.log, re.MULTILINE)
        headers = {"Content-Type": "application/json"}
        cart, others, shopper, made = (
            ok(demo.http.post(route, content=body, headers=headers)) for route, body in suggested
        )
        assert "sugar" in [entry["item"] for entry in cart["recommendations"]]
        assert [entry["category"] for entry in others["similar"]] == ["Dairy and eggs"] * 3
        rules = ok(demo.http.get("/rules"))["rules"]
        assert [rule["unknown_items"] + rule["unknown_tags"] for rule in rules] == [[], []]
        assert (len(shopper["because"]) > 0, len(made["baskets"])) == (True, 3)
        assert "Choose another --port" in site.run("demo", "--port", port, exit_code=1).stderr
        demo.popen.send_signal(signal.SIGTERM)
        demo.popen.wait(60)
    assert {
        path.name for path in tmp_path.iterdir() if path.name.startswith(("real", "pannier", ".pannier"))
    } == set()


def test_the_paper_recipe_serves_all_three_answers(site):
    (site.folder / "quick.toml").write_text("[paper_baskets]\nsteps = 300\n")
    words = ("train", "--recipe", "paper", "--config", "quick.toml", "--horizon-days", 14, "--no-activate")
    for outcome in site.json(*words)["models"]:
        site.run("models", "activate", outcome["model"], outcome["version"])
    http = site.serve().http
    assert {m["model"]: m["active"]["recipe"] for m in ok(http.get("/models"))["models"]} == {
        "baskets": "paper",
        "shoppers": "paper",
        "visits": "default",
    }
    assert (
        len(ok(http.post("/recommend", json={"items": ["flour"], "shopper_id": "c17"}))["recommendations"])
        == 10
    )
    assert 0 < ok(http.post("/propensity", json={"shopper_id": "c17"}))["probability"] < 1
    made = ok(http.post("/synthetic-baskets", json={"count": 600, "steps": 3, "containing": ["flour"]}))
    assert (made["method"], sum("flour" in basket for basket in made["baskets"])) == ("chain", 600)
