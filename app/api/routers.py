"""Every router. To add a route in a new module, list its router here."""

from app.api import (
    health,
    imports,
    items,
    jobs,
    models,
    propensity,
    recommend,
    rules,
    shoppers,
    synthetic,
    transactions,
    webhooks,
    widget,
)

_MODULES = (
    recommend,
    widget,
    propensity,
    synthetic,
    transactions,
    imports,
    webhooks,
    shoppers,
    items,
    rules,
    models,
    jobs,
    health,
)
ROUTERS = [module.router for module in _MODULES]
