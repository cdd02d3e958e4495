"""Which models a job trains from the orders, and with which options."""

from collections.abc import Iterator
from typing import Any

from app.database.counters import read_order_changes
from app.database.jobs import ScheduleName
from app.database.versions import ActiveVersion, read_active_versions
from app.serving.plan import TrainingPlan
from app.serving.schedule import followed_models, has_new_orders
from app.serving.shop import Shop
from training.kinds import KINDS
from training.kinds.spec import ModelSpec

Tables = dict[str, dict[str, Any]]


def models_to_train(
    shop: Shop, plan: TrainingPlan, schedule: ScheduleName | None
) -> Iterator[tuple[ModelSpec[Any], TrainingPlan]]:
    """The built-in models that the plan asks for, and then the named ones."""
    active = {version.model: version for version in read_active_versions(shop.database)}
    if schedule:
        changes = read_order_changes(shop.database)
        due = {v.model for v in followed_models(shop) if schedule == "every" or has_new_orders(v, changes)}
    else:  # a version that ends at a date is a backtest, and stays
        due = {model for model, version in active.items() if not version.manifest["data"].get("until")}
    for kind, spec in KINDS.items():
        if spec.from_orders and plan.only in (None, kind) and (spec.takes_names or not plan.name):
            if not schedule or (schedule == "every" and kind not in active):
                yield spec, plan
            elif kind in due:
                yield spec, _overruled(_as_trained(active[kind], plan), plan)
    for model in sorted(due - KINDS.keys() - {plan.name}) if plan.includes_named else ():
        if (spec := KINDS[active[model].manifest["kind"]]).from_orders:
            yield spec, _as_trained(active[model], plan)


def merge_tables(tables: Tables, over: Tables) -> Tables:
    return {name: tables.get(name, {}) | over.get(name, {}) for name in tables | over}


def _as_trained(version: ActiveVersion, plan: TrainingPlan) -> TrainingPlan:
    """The first release recorded only the settings in effect, and not which of them were given."""
    manifest = version.manifest
    tables = dict(manifest["config"])
    options = {name: tables.pop(name) for name in KINDS[manifest["kind"]].plan_options}
    options |= {"name": version.model, "config": manifest.get("given_config", tables)}
    options |= {"since": manifest["data"]["since"], "until": None}
    return plan.model_copy(update=options | {name: manifest[name] for name in ("recipe", "seed")})


def _overruled(plan: TrainingPlan, by: TrainingPlan) -> TrainingPlan:
    given = by.model_dump(exclude_unset=True)
    return plan.model_copy(update=given | {"config": merge_tables(plan.config, by.config)})
