"""A training job: read the data, fit what it allows, and publish each result."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from app.artifacts.repository import Artifacts
from app.devices import choose_device
from app.errors import BadInput
from app.ledger import Sales
from app.plan import BASKETS, SHOPPERS, TABLE, Plan
from app.progress import Progress
from app.store.database import Database
from app.store.items import read_catalogue
from app.store.jobs import Lease
from app.store.reading import read_sales
from training.baskets.model import train_default_baskets, train_paper_baskets
from training.config import parse_config
from training.propensity.shoppers import train_shoppers
from training.propensity.tables import train_table
from training.publishing import Outcome, Publisher
from training.run import Run, Trained
from training.team import ALONE, Team


class Job:
    def __init__(
        self,
        database: Database,
        artifacts: Artifacts,
        plan: Plan,
        progress: Progress,
        lease: Lease | None = None,
        team: Team = ALONE,
    ) -> None:
        self._database, self._plan = database, plan
        self._config = parse_config(plan.config)
        self._propensity = "paper_propensity" if plan.recipe == "paper" else "propensity"
        self._run = Run(plan.seed, choose_device(plan.device), progress, team)
        self._publisher = Publisher(database, artifacts, plan, self._run, lease)

    def from_store(self, timezone: ZoneInfo) -> Iterator[Outcome]:
        """Each model is published as soon as it is fitted."""
        plan, config, run = self._plan, self._config, self._run
        shoppers = plan.name or SHOPPERS
        self._publisher.check_name(shoppers, SHOPPERS)
        since, until = plan.span(timezone)

        run.progress("Reading transactions", 0, 0)
        sales, catalogue = read_sales(self._database, since, until), read_catalogue(self._database)
        data = _describe_sales(sales) | {"since": plan.since, "until": plan.until}

        def baskets() -> Trained:
            if plan.recipe == "paper":
                return train_paper_baskets(sales, config.paper_baskets, run)
            return train_default_baskets(sales, catalogue, config.recommender, config.generator, run)

        def propensity() -> Trained:
            return train_shoppers(sales, catalogue, plan.horizon_days, getattr(config, self._propensity), run)

        if plan.only != SHOPPERS and not plan.name:
            tables = ["paper_baskets"] if plan.recipe == "paper" else ["recommender", "generator"]
            yield self._publisher.fit(BASKETS, BASKETS, baskets, self._settings(*tables), data)
        if plan.only != BASKETS:
            settings = self._settings(self._propensity) | {"horizon_days": plan.horizon_days}
            yield self._publisher.fit(shoppers, SHOPPERS, propensity, settings, data)

    def from_table(
        self,
        name: str,
        columns: Mapping[str, NDArray[Any]],
        label: str,
        positive: str | None,
        ignore: Collection[str],
        keep: Collection[str],
    ) -> Outcome:
        self._publisher.check_name(name, TABLE)
        for option, named in (("--label", [label]), ("--ignore", ignore), ("--keep", keep)):
            if unknown := [column for column in named if column not in columns]:
                raise BadInput(f"{option} {unknown[0]!r} is no column. The table has {', '.join(columns)}.")
        if both := set(ignore) & {label, *keep}:
            raise BadInput(f"{min(both)!r} is both ignored and used. Name it in only one option.")
        used = {column: values for column, values in columns.items() if column not in ignore}
        config = getattr(self._config, self._propensity)

        def fit() -> Trained:
            return train_table(used, label, positive, keep, config, self._run, ignored=ignore)

        settings = {"label": label, "positive": positive, "ignore": list(ignore), "keep": list(keep)}
        data = {"rows": len(used[label]), "fingerprint": _fingerprint([list(used), *used.values()])}
        return self._publisher.fit(name, TABLE, fit, self._settings(self._propensity) | settings, data)

    def _settings(self, *tables: str) -> dict[str, Any]:
        return self._config.model_dump(mode="json", include=set(tables))


def _describe_sales(sales: Sales) -> dict[str, Any]:
    ledger = sales.ledger
    return {
        "transactions": len(ledger),
        "purchases": int(np.count_nonzero(ledger.sizes)),
        "items": len(sales.items),
        "shoppers": int(ledger.shopper.max(initial=-1)) + 1,
        "fingerprint": _fingerprint([sales.items, sales.stores, sales.quantities, *vars(ledger).values()]),
    }


def _fingerprint(parts: Iterable[NDArray[Any] | list[str]]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        numeric = isinstance(part, np.ndarray) and part.dtype != object
        digest.update(np.asarray(part).tobytes() if numeric else repr(list(part)).encode())
    return f"sha256:{digest.hexdigest()}"
