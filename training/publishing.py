"""From a fitted model to a live version: write it, load it back, then move the pointer."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version as installed
from typing import Any, Literal

from app.artifacts.folder import Artifacts
from app.errors import NotEnoughData
from app.plan import BASKETS, SHOPPERS, Plan
from app.serving.models import load_model
from app.store.database import Database
from app.store.versions import check_kind, read_pointers, record_version
from training.run import Run, Trained


@dataclass(frozen=True)
class Outcome:
    model: str
    state: Literal["active", "stored", "skipped"]
    reason: str | None = None
    """Why it is not active."""
    version: str | None = None
    summary: list[str] = field(default_factory=list)
    metrics: dict[str, Any] | None = None


class Publisher:
    def __init__(self, database: Database, artifacts: Artifacts, plan: Plan, run: Run) -> None:
        self._database, self._artifacts, self._plan, self._run = database, artifacts, plan, run
        self._pointers = read_pointers(database)

    def check_name(self, model: str, kind: str) -> None:
        """Refuse a name before the work is done."""
        pointer = self._pointers.get(model)
        check_kind(model, kind, model if model in (BASKETS, SHOPPERS) else pointer.kind if pointer else None)

    def fit(
        self,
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
        now = datetime.now(UTC)
        version = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        manifest = {
            "model": model,
            "kind": kind,
            "version": version,
            "recipe": self._plan.recipe,
            "created": f"{now:%Y-%m-%dT%H:%M:%SZ}",
            "pannier": installed("pannier"),
            "device": self._run.device.type,
            "train_seconds": round(time.monotonic() - start, 1),
            "seed": self._run.seed,
            "config": config,
            "data": data,
            "summary": trained.summary,
            "metrics": trained.metrics,
        }
        reason = self._publish(trained, manifest)
        return Outcome(
            model, "stored" if reason else "active", reason, version, trained.summary, trained.metrics
        )

    def _publish(self, trained: Trained, manifest: dict[str, Any]) -> str | None:
        """Why the version did not go live, if it did not."""
        model, version = manifest["model"], manifest["version"]
        self._run.progress(f"Publishing {model}", 0, 0)
        self._artifacts.write(trained.bundle, manifest)
        try:
            load_model(self._artifacts, model, version, {})
        except BaseException:
            self._artifacts.remove(model, version)
            raise
        switches = self._pointers[model].switches if model in self._pointers else 0
        if record_version(self._database, manifest, switches if self._plan.activate else None):
            return None
        if self._plan.activate:
            return "The active version was changed while this one trained, and that choice stands."
        return "Activation was not asked for."
