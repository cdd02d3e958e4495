"""A training job: read the data, fit each model that the plan asks for, and publish it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version as installed
from typing import Any

from app.artifacts.repository import new_version
from app.core.devices import choose_device
from app.core.errors import NotEnoughData
from app.core.progress import Progress
from app.database.bulk import read_training_data
from app.database.counters import read_order_changes
from app.database.items import read_catalogue
from app.database.jobs import Lease
from app.database.versions import check_kind, read_pointers
from app.serving.plan import TrainingPlan, check_plan, parse_config
from app.serving.shop import Shop
from training.data import LabelledTable, OrderData
from training.distributed import SINGLE_PROCESS, Distributed
from training.kinds import KINDS
from training.kinds.spec import ModelSpec, Task
from training.publishing import Outcome, Publisher
from training.run import Run
from training.selection import merge_tables, models_to_train


class Job:
    def __init__(
        self,
        shop: Shop,
        plan: TrainingPlan,
        progress: Progress,
        lease: Lease | None = None,
        distributed: Distributed = SINGLE_PROCESS,
    ) -> None:
        check_plan(plan, KINDS, shop.settings.timezone)
        self._shop, self._plan, self._publisher = shop, plan, Publisher(shop, lease)
        self._schedule = lease.schedule if lease else None
        self.device = choose_device(plan.device)
        self._run = Run(plan.seed, self.device.device, progress, distributed)

    def from_orders(self) -> Iterator[Outcome]:
        """Each model is published as soon as it is fitted."""
        database, data = self._shop.database, None
        for spec, plan in list(models_to_train(self._shop, self._plan, self._schedule)):
            if not data or (data.facts["since"], data.facts["until"]) != (plan.since, plan.until):
                self._run.progress("Reading transactions", 0, 0)
                changes = read_order_changes(database)._asdict()
                sales = read_training_data(database, *plan.span(self._shop.settings.timezone))
                data = OrderData(sales, read_catalogue(database), plan.since, plan.until)
            yield self._fit(spec, plan, data, {"order_changes": changes, "given_config": plan.config})

    def from_table(self, table: LabelledTable) -> Outcome:
        return self._fit(KINDS["table"], self._plan, table, {})

    def _fit(
        self,
        spec: ModelSpec[Any],
        plan: TrainingPlan,
        data: OrderData | LabelledTable,
        to_renew: dict[str, Any],
    ) -> Outcome:
        """`to_renew` is what the version records so that it can be kept current."""
        model, start = plan.name or spec.kind, time.monotonic()
        self._check_name(model, spec.kind)
        defaults = spec.gpu_defaults(data) if self._run.device.type != "cpu" else {}
        config = parse_config(merge_tables(defaults, plan.config), KINDS)
        tables = spec.config_types[plan.recipe]
        options = {name: getattr(plan, name) for name in spec.plan_options}
        chosen = {name: getattr(config, name) for name in tables} | options
        try:
            trained = spec.train(data, Task(plan.recipe, chosen, replace(self._run, seed=plan.seed)))
        except NotEnoughData as lack:
            return Outcome(model, "skipped", lack.message)
        manifest = {
            "model": model,
            "kind": spec.kind,
            "version": new_version(),
            "recipe": plan.recipe,
            "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "pannier": installed("pannier"),
            "device": self._run.device.type,
            "processes": self._run.distributed.size,
            "train_seconds": round(time.monotonic() - start, 1),
            "seed": plan.seed,
            "config": config.model_dump(mode="json", include=set(tables)) | options | data.settings,
            "data": data.facts,
            "summary": trained.summary,
            "metrics": trained.metrics,
            **to_renew,
        }
        self._run.progress(f"Publishing {model}", 0, 0)
        return self._publisher.publish(spec, trained.bundle, manifest, plan.activate)

    def _check_name(self, model: str, kind: str) -> None:
        taken = {name: pointer.kind for name, pointer in read_pointers(self._shop.database).items()}
        reserved = {name: name for name, spec in KINDS.items() if spec.from_orders}
        check_kind(model, kind, (taken | reserved).get(model))
