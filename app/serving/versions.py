"""Loading, describing and choosing among a model's versions."""

from typing import Any

import numpy as np

from app.core.catalogue import Catalogue
from app.core.errors import Conflict, Unavailable
from app.core.times import iso
from app.database import versions as table
from app.database.pruning import delete_old_versions
from app.database.queries import read_totals
from app.database.versions import Version
from app.serving.evaluation import warning_of
from app.serving.kinds import Model, StoredVersion
from app.serving.schedule import why_not_updated
from app.serving.shop import Shop
from app.serving.webhooks.status import read_feeds


class NotFinite(Unavailable):
    """The version is intact, and still unfit to serve."""


def load_model(shop: Shop, name: str, version: str, catalogue: Catalogue | None = None) -> Model:
    """Load a version and try it out."""
    bundle, manifest = shop.artifacts.load(name, version)
    training = manifest["refresh"]["training"] if "refresh" in manifest else version
    stored = StoredVersion(name, version, manifest["format"], bundle, training)
    model = shop.kinds[manifest["kind"]].load(stored, catalogue)
    if not (bundle.is_finite() and np.isfinite(model.probe()).all()):
        raise NotFinite(
            f"Version {version} of {name!r} holds or gives numbers that are not finite. "
            "Train again, with a lower learning rate if you had raised it."
        )
    return model


def describe_version(shop: Shop, version: Version) -> dict[str, Any]:
    manifest = version.manifest
    evaluation = shop.kinds[manifest["kind"]].evaluation(manifest["metrics"])
    shown = {name: value for name, value in manifest.items() if name not in ("order_changes", "given_config")}
    return {"refresh": None} | shown | {"active": version.active, "warning": warning_of(evaluation)}


def describe_versions(
    shop: Shop, model: str | None = None, only_active: bool = False
) -> list[dict[str, Any]]:
    found = table.read_versions(shop.database, model, only_active=only_active)
    return [describe_version(shop, version) for version in found]


def read_status(shop: Shop) -> dict[str, Any]:
    counts = read_totals(shop.database)._asdict()
    clock = iso(counts.pop("newest_us"))
    pointers = table.read_pointers(shop.database)
    models = {model: pointer.active_version for model, pointer in pointers.items()}
    active = describe_versions(shop, only_active=True)
    warnings = {version["model"]: version["warning"] for version in active if version["warning"]}
    counts["feeds"] = read_feeds(shop)
    refreshed = {version["model"]: version["refresh"]["created"] for version in active if version["refresh"]}
    upkeep = {"refreshed": refreshed, "not_updated": why_not_updated(shop)}
    return counts | {"clock": clock, "models": models, "warnings": warnings} | upkeep


def activate_version(shop: Shop, model: str, version: str, *, rollback: bool = False) -> dict[str, Any]:
    chosen = table.read_version(shop.database, model, version)
    load_model(shop, model, version)
    table.activate(shop.database, model, version, rollback=rollback)
    return describe_version(shop, chosen._replace(active=True))


def roll_back(shop: Shop, model: str, version: str | None = None) -> dict[str, Any]:
    """If the caller names the `version` that it means, no other is activated."""
    table.read_versions(shop.database, model)  # refuses an unknown model
    if not (target := version or table.rollback_target(shop.database, model)):
        raise Conflict(f"No kept version of {model!r} was active before this one. Activate one by name.")
    return activate_version(shop, model, target, rollback=True)


def prune(
    shop: Shop, model: str | None, keep: int | None, *, only_scheduled: bool = False
) -> dict[str, list[str]]:
    """Per model, the versions removed. Their rows go first, so none can be activated half gone.

    With no number to `keep`, only refreshes go.
    """
    removed = {}
    for name in [model] if model else table.read_pointers(shop.database):
        removed[name] = delete_old_versions(shop.database, name, keep, only_scheduled=only_scheduled)
        for version in removed[name]:
            shop.artifacts.remove(name, version)
        shop.artifacts.remove_old_drafts(name)
    return removed
