"""A training job: read the data, fit what it allows, and publish each result."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from app.artifacts.repository import Artifacts
from app.catalogue import Catalogue
from app.devices import choose_device
from app.errors import BadInput
from app.ledger import Sales
from app.plan import BASKETS, SHOPPERS, TABLE, Plan
from app.progress import Progress
from app.store.database import Database
from app.store.items import read_catalogue
from app.store.jobs import Lease
from app.store.reading import read_sales
from app.store.versions import read_versions
from training.baskets.model import train_default_baskets, train_paper_baskets
from training.config import parse_config
from training.propensity.config import PaperPropensityConfig, PropensityConfig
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
        parse_config(plan.config)  # refuses it before any work is done
        self._run = Run(plan.seed, choose_device(plan.device), progress, team)
        self._publisher = Publisher(database, artifacts, self._run, lease)

    def from_store(self, timezone: ZoneInfo) -> Iterator[Outcome]:
        """Each model is published as soon as it is fitted."""
        plan = self._plan
        self._publisher.check_name(plan.name or SHOPPERS, SHOPPERS)
        self._run.progress("Reading transactions", 0, 0)
        span, catalogue = plan.span(timezone), read_catalogue(self._database)
        sales = read_sales(self._database, *span)
        if plan.only != SHOPPERS and not plan.name:
            yield self._baskets(plan, sales, catalogue)
        if plan.only != BASKETS:
            yield self._shoppers(plan, sales, catalogue)
        for named in self._named_plans() if plan.includes_named else ():
            if named.span(timezone) != span:
                sales = read_sales(self._database, *(span := named.span(timezone)))
            yield self._shoppers(named, sales, catalogue)

    def _baskets(self, plan: Plan, sales: Sales, catalogue: Catalogue) -> Outcome:
        config = parse_config(plan.config)

        def fit() -> Trained:
            if plan.recipe == "paper":
                return train_paper_baskets(sales, config.paper_baskets, self._run)
            return train_default_baskets(sales, catalogue, config.recommender, config.generator, self._run)

        tables = {"paper_baskets"} if plan.recipe == "paper" else {"recommender", "generator"}
        settings = config.model_dump(mode="json", include=tables)
        return self._publisher.fit(plan, BASKETS, BASKETS, fit, settings, _describe_sales(sales, plan))

    def _shoppers(self, plan: Plan, sales: Sales, catalogue: Catalogue) -> Outcome:
        config, settings = _propensity_config(plan)
        fit = partial(
            train_shoppers, sales, catalogue, plan.horizon_days, config, replace(self._run, seed=plan.seed)
        )
        settings["horizon_days"] = plan.horizon_days
        return self._publisher.fit(
            plan, plan.name or SHOPPERS, SHOPPERS, fit, settings, _describe_sales(sales, plan)
        )

    def _named_plans(self) -> Iterator[Plan]:
        """How each named shoppers model was trained. One that ends at a date is a backtest, and stays."""
        for model, _, _, manifest in read_versions(self._database, only_active=True):
            if (
                manifest["kind"] != SHOPPERS
                or model in (SHOPPERS, self._plan.name)
                or manifest["data"]["until"]
            ):
                continue
            tables = dict(manifest["config"])
            options = {
                "name": model,
                "horizon_days": tables.pop("horizon_days"),
                "config": tables,
                "recipe": manifest["recipe"],
                "seed": manifest["seed"],
                "since": manifest["data"]["since"],
                "until": None,
            }
            yield self._plan.model_copy(update=options)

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
        config, settings = _propensity_config(self._plan)

        def fit() -> Trained:
            return train_table(used, label, positive, keep, config, self._run, ignored=ignore)

        settings |= {"label": label, "positive": positive, "ignore": list(ignore), "keep": list(keep)}
        data = {"rows": len(used[label]), "fingerprint": _fingerprint([list(used), *used.values()])}
        return self._publisher.fit(self._plan, name, TABLE, fit, settings, data)


def _propensity_config(plan: Plan) -> tuple[PropensityConfig | PaperPropensityConfig, dict[str, Any]]:
    """Also as a manifest records it."""
    config, table = parse_config(plan.config), "paper_propensity" if plan.recipe == "paper" else "propensity"
    return getattr(config, table), config.model_dump(mode="json", include={table})


def _describe_sales(sales: Sales, plan: Plan) -> dict[str, Any]:
    ledger = sales.ledger
    return {
        "transactions": len(ledger),
        "purchases": int(np.count_nonzero(ledger.sizes)),
        "items": len(sales.items),
        "shoppers": int(ledger.shopper.max(initial=-1)) + 1,
        "fingerprint": _fingerprint([sales.items, sales.stores, sales.quantities, *vars(ledger).values()]),
        "since": plan.since,
        "until": plan.until,
    }


def _fingerprint(parts: Iterable[NDArray[Any] | list[str]]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        numeric = isinstance(part, np.ndarray) and part.dtype != object
        digest.update(np.asarray(part).tobytes() if numeric else repr(list(part)).encode())
    return f"sha256:{digest.hexdigest()}"
