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
    "propensity": {"shopper_id": "c17", "explain": True},
    "synthetic-baskets": {"count": 3, "containing": ["spaghetti"]},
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
            job = Job(shop, TrainingPlan(seed=seed), progress)
            report(job.from_orders(), as_json=False, kept=False)
        echo(f"\nOpen http://{_HOST}:{port}/ or try these. Ctrl-C stops the demo and removes its data.\n")
        for route, body in _TO_TRY.items():
            echo(f"curl {_HOST}:{port}/{route} -H 'Content-Type: application/json' -d '{json.dumps(body)}'")
        echo()
        run_server(_HOST, port, workers=1, schedule=Schedule())
