"""From a fitted model to a live version: write it, load it back, then move the pointer."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version as installed
from typing import Any, Literal

from app.artifacts.repository import Artifacts, new_version
from app.errors import Conflict, NotEnoughData, Unavailable
from app.plan import BASKETS, SHOPPERS, Plan
from app.serving.models import NotFinite, load_model
from app.standing import warning_of
from app.store.database import Database
from app.store.items import read_catalogue
from app.store.jobs import Lease
from app.store.versions import check_kind, read_pointers, read_store_time, read_versions, record_version
from training.gates import objection
from training.report.page import findings_of, render
from training.run import Run, Trained

State = Literal["active", "stored", "rejected", "skipped"]


@dataclass(frozen=True)
class Outcome:
    model: str
    state: State
    reason: str | None = None
    """Why it is not active."""
    version: str | None = None
    summary: list[str] = field(default_factory=list)
    metrics: dict[str, Any] | None = None
    warning: str | None = None

    @property
    def headline(self) -> str:
        state = f"version {self.version} is {self.state}" if self.version else self.state
        warning = self.warning if self.state != "rejected" else None  # its reason says enough
        return " ".join(filter(None, (f"{self.model}: {state}.", warning, self.reason)))


class Publisher:
    def __init__(self, database: Database, artifacts: Artifacts, run: Run, lease: Lease | None) -> None:
        self._database, self._artifacts, self._run = database, artifacts, run
        self._lease = lease
        self._began_us = lease.began_us if lease else read_store_time(database)

    def check_name(self, model: str, kind: str) -> None:
        """Refuse a name before the work is done."""
        pointer = read_pointers(self._database).get(model)
        check_kind(model, kind, model if model in (BASKETS, SHOPPERS) else pointer.kind if pointer else None)

    def fit(
        self,
        plan: Plan,
        model: str,
        kind: str,
        train: Callable[[], Trained],
        config: dict[str, Any],
        data: dict[str, Any],
    ) -> Outcome:
        start = time.monotonic()
        try:
            trained = train()
        except NotEnoughData as lack:
            return Outcome(model, "skipped", str(lack))
        manifest: dict[str, Any] = {
            "model": model,
            "kind": kind,
            "version": new_version(),
            "recipe": plan.recipe,
            "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "pannier": installed("pannier"),
            "device": self._run.device.type,
            "processes": self._run.team.size,
            "train_seconds": round(time.monotonic() - start, 1),
            "seed": plan.seed,
            "config": config,
            "data": data,
            "summary": trained.summary,
            "metrics": trained.metrics,
        }
        state, reason = self._publish(trained, manifest, plan.activate)
        return Outcome(
            model, state, reason, manifest["version"], trained.summary, trained.metrics, warning_of(manifest)
        )

    def _publish(
        self, trained: Trained, manifest: dict[str, Any], activate: bool
    ) -> tuple[State, str | None]:
        model, version = manifest["model"], manifest["version"]
        self._run.progress(f"Publishing {model}", 0, 0)
        active = read_versions(self._database, model, only_active=True)
        objected = manifest["objection"] = objection(manifest, active[0].manifest if active else None)
        wanted = activate and not objected
        findings = findings_of(
            manifest, trained.bundle.values.get("items", []), read_catalogue(self._database)
        )
        manifest["verdict"] = findings.verdict
        self._artifacts.write(trained.bundle, manifest, render(manifest, findings))
        try:
            load_model(self._artifacts, model, version, None)
        except Unavailable as unfit:
            self._artifacts.remove(model, version)
            if isinstance(unfit, NotFinite):
                return "rejected", str(unfit)
            raise
        try:
            live = record_version(self._database, manifest, self._began_us if wanted else None, self._lease)
        except Conflict:  # after any other failure the version may be recorded after all
            self._artifacts.remove(model, version)
            raise
        if live:
            return "active", None
        override = f"To serve it: pannier models activate {model} {version}"
        if not activate:
            return "stored", f"{objected or ''} {override}".lstrip()
        if objected:
            return "rejected", f"{objected} {override}"
        return "stored", f"Another version was chosen while this one trained, and that stands. {override}"
