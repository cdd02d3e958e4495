"""When a refresh or a retraining is due. Whatever runs jobs queues them, and several queue only one."""

from dataclasses import dataclass, field
from typing import Any

from app.database import jobs
from app.database.counters import OrderChanges, read_order_changes
from app.database.queries import has_transactions
from app.database.versions import ActiveVersion, read_active_versions
from app.serving.kinds import BASKETS
from app.serving.shop import Shop

REFRESH_SECONDS = 180
"""The least time from one refresh to the next."""
KEPT_TRAININGS = 10
_DAY = 86_400
_ENOUGH_ORDERS, _ENOUGH_SHARE = 100, 0.01


@dataclass(frozen=True)
class Schedule:
    refresh: bool = True
    retrain: bool = True
    every: float | None = None
    """Retrain at this interval, new orders or not, and train missing models. Otherwise daily."""
    options: dict[str, Any] = field(default_factory=dict)
    """Those of a `TrainingPlan` that overrule the active versions' own."""

    def queue_due_jobs(self, shop: Shop) -> None:
        database = shop.database
        if not (self.refresh or self.retrain):
            return
        changes, followed = read_order_changes(database), followed_models(shop)
        if self.refresh and any(_needs_refresh(version, changes) for version in followed):
            jobs.enqueue_if_due(database, "refresh", {}, REFRESH_SECONDS)
        if self.every:
            # Waiting for the first orders spares a new shop a whole interval with no model.
            if has_transactions(database):
                jobs.enqueue_if_due(database, "every", self.options, self.every)
        elif self.retrain and any(v.age_seconds > _DAY and has_new_orders(v, changes) for v in followed):
            jobs.enqueue_if_due(database, "daily", self.options, _DAY)


def followed_models(shop: Shop) -> list[ActiveVersion]:
    """The active versions that are kept current."""
    return [version for version in _from_orders(shop) if not _why_left_alone(version)]


def why_not_updated(shop: Shop) -> dict[str, str]:
    """A sentence for each model that is not kept current."""
    error = jobs.read_refresh_error(shop.database)
    reasons = {}
    for version in _from_orders(shop):
        if why := _why_left_alone(version):
            reasons[version.model] = f"It is not updated until you next train it, since this version {why}."
        elif error and _needs_refresh(version, read_order_changes(shop.database)):
            reasons[version.model] = f"Its last refresh failed: {error}"
    return reasons


def has_new_orders(version: ActiveVersion, now: OrderChanges) -> bool:
    """Since its training."""
    return now.transactions != _seen(version.training).transactions


def _from_orders(shop: Shop) -> list[ActiveVersion]:
    kinds = {kind for kind, spec in shop.kinds.items() if spec.from_orders}
    return [version for version in read_active_versions(shop.database) if version.manifest["kind"] in kinds]


def _why_left_alone(version: ActiveVersion) -> str | None:
    if version.chosen_by_hand:
        return "was chosen by hand"
    until = version.manifest["data"]["until"]
    return f"was trained on orders up to {until}" if until else None


def _needs_refresh(version: ActiveVersion, now: OrderChanges) -> bool:
    manifest = version.manifest
    if version.model != BASKETS or manifest["recipe"] != "default":
        return False
    seen, orders = _seen(manifest), (manifest.get("refresh") or manifest["data"])["transactions"]
    removed = (now.erasures, now.undos) != (seen.erasures, seen.undos)
    enough = 1 if removed else min(_ENOUGH_ORDERS, _ENOUGH_SHARE * orders)
    return now.transactions - seen.transactions >= enough


def _seen(manifest: dict[str, Any]) -> OrderChanges:
    """To a version of the first release, which did not record this, every order is new."""
    return OrderChanges(**manifest.get("order_changes", {}))
