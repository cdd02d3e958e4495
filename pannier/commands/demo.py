"""`pannier demo`."""

import json
import os
import tempfile
from contextlib import chdir
from typing import Annotated

import typer

from pannier.commands.serve import Port, check_port, run_server
from pannier.commands.train import report
from pannier.terminal import echo, open_shop, progress_bars

_HOST = "127.0.0.1"
_TO_TRY = {
    "recommend": {"items": ["flour", "eggs"], "k": 5},
    "similar": {"item": "cheddar", "k": 3, "details": True},
    "propensity": {"shopper_id": "c17", "explain": True},
    "synthetic-baskets": {"count": 3, "containing": ["spaghetti"]},
}
_RULES = {
    "clearance": {"action": "boost", "factor": 3, "tags": ["clearance"], "placements": ["cart"]},
    "no-meat-with-tofu": {"action": "hide", "tags": ["meat"], "when_cart_has": {"items": ["tofu"]}},
}


def demo(port: Port = 8000, seed: Annotated[int, typer.Option(min=0, help="Of the simulation.")] = 0) -> None:
    """Simulate a grocer, train on it and serve it, in a temporary home."""
    check_port(_HOST, port)
    with tempfile.TemporaryDirectory(prefix="pannier-demo-") as home, chdir(home):
        # Neither the user's variables nor their .env file may lead the demo to their database.
        for name in [name for name in os.environ if name.upper().startswith("PANNIER_")]:
            del os.environ[name]
        with open_shop(create=True) as shop, progress_bars() as progress:
            progress("Simulating a grocer", 0, 0)
            from app.database.comparison import IncomingTransactions
            from app.database.transactions import store_transactions
            from app.serving.plan import TrainingPlan
            from app.serving.schedule import Schedule
            from app.serving.storefront.rules import Rule, set_rule
            from pannier.demo.grocer import simulate
            from pannier.demo.merchandise import merchandise
            from training.job import Job

            grocer = merchandise(simulate(seed=seed), seed)
            source = IncomingTransactions(
                lambda: [grocer.lines],
                shop.settings.timezone,
                items=grocer.catalogue.with_columns(listed=True),
            )
            stored = store_transactions(shop.database, source).counts
            echo(
                f"This shop is simulated: {stored.new.transactions:,} orders of "
                f"{len(grocer.catalogue)} items by {len(grocer.shoppers)} shoppers, none of them real."
            )
            for name, rule in _RULES.items():
                set_rule(shop.database, shop.settings.timezone, name, Rule.model_validate(rule))
            job = Job(shop, TrainingPlan(seed=seed), progress)
            report(job.from_orders(), as_json=False, kept=False)
        echo(f"\nOpen http://{_HOST}:{port}/ or try these. Ctrl-C stops the demo and removes its data.\n")
        for route, body in _TO_TRY.items():
            echo(f"curl {_HOST}:{port}/{route} -H 'Content-Type: application/json' -d '{json.dumps(body)}'")
        echo(f"curl {_HOST}:{port}/rules")
        echo(f"\nThe storefront's widget is at http://{_HOST}:{port}/console/widget.html\n")
        run_server(_HOST, port, workers=1, schedule=Schedule())
