"""From a fitted model to a live version: write it, load it back, then move the pointer."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from app.artifacts.bundle import Bundle
from app.core.catalogue import UNLISTED
from app.core.errors import Conflict
from app.database.items import read_catalogue
from app.database.jobs import Lease
from app.database.versions import read_database_time, read_versions, record_refresh, record_version
from app.serving.evaluation import warning_of
from app.serving.shop import Shop
from app.serving.versions import NotFinite, load_model, prune
from training.gates import objection
from training.kinds.spec import ModelSpec
from training.report.page import render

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
    def __init__(self, shop: Shop, lease: Lease | None) -> None:
        self._shop, self._lease = shop, lease
        self._began_us = lease.began_us if lease else read_database_time(shop.database)

    def publish(
        self, spec: ModelSpec[Any], bundle: Bundle, manifest: dict[str, Any], activate: bool
    ) -> Outcome:
        model, metrics, database = manifest["model"], manifest["metrics"], self._shop.database
        active = read_versions(database, model, only_active=True)
        catalogue = read_catalogue(database)
        content = spec.report(metrics, bundle, lambda item: catalogue.get(item, UNLISTED).name or item)
        manifest["objection"] = objection(spec, manifest, active[0].manifest if active else None)
        manifest["verdict"], warning = content.verdict, warning_of(spec.evaluation(metrics))
        self._shop.artifacts.write(bundle, manifest, render(manifest, content, warning))
        state, reason = self._record(manifest, activate)
        return Outcome(model, state, reason, manifest["version"], manifest["summary"], metrics, warning)

    def publish_refresh(self, bundle: Bundle, manifest: dict[str, Any], parent: str) -> Outcome:
        """It has its training's report and metrics, so only the check for finite numbers applies."""
        shop, model, facts = self._shop, manifest["model"], manifest["refresh"]
        shop.artifacts.write(bundle, manifest, shop.artifacts.report(model, facts["training"]).decode())
        with self._tried(manifest):
            live = record_refresh(shop.database, manifest, parent, self._began_us, self._lease)
        if not live:
            shop.artifacts.remove(model, manifest["version"])
            return Outcome(model, "skipped", "Another version became active during this refresh, and stays.")
        prune(shop, model, keep=None)
        said = "It counts {transactions:,} transactions of {items:,} items, under the networks of {training}."
        return Outcome(model, "active", None, manifest["version"], [said.format_map(facts)])

    @contextmanager
    def _tried(self, manifest: dict[str, Any]) -> Iterator[None]:
        """Load the version back before it is recorded. Its files go if it is sure not to be."""
        named = manifest["model"], manifest["version"]
        with ExitStack() as unrecorded:
            unrecorded.callback(self._shop.artifacts.remove, *named)
            load_model(self._shop, *named)
            unrecorded.pop_all()
        try:
            yield
        except Conflict:  # after any other failure the version may be recorded after all
            self._shop.artifacts.remove(*named)
            raise

    def _record(self, manifest: dict[str, Any], activate: bool) -> tuple[State, str | None]:
        model, version, objected = manifest["model"], manifest["version"], manifest["objection"]
        began_us = self._began_us if activate and not objected else None
        try:
            with self._tried(manifest):
                if record_version(self._shop.database, manifest, began_us, self._lease):
                    return "active", None
        except NotFinite as unfit:
            return "rejected", str(unfit)
        override = f"To serve it: pannier models activate {model} {version}"
        if not activate:
            return "stored", f"{objected or ''} {override}".lstrip()
        if objected:
            return "rejected", f"{objected} {override}"
        return "stored", f"Another version was chosen while this one trained, and that stands. {override}"
