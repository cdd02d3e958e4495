"""The active versions of one process, kept in step with the database."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from app.core.catalogue import Catalogue, Item
from app.core.errors import BadInput, NotFound, PannierError, Unavailable
from app.core.search import SearchEntry, search_entries
from app.database.items import CatalogueRevision, read_catalogue, read_catalogue_revision
from app.database.rules import read_rules_revision
from app.database.versions import Pointer, read_pointers
from app.serving.baskets_model import BasketsModel
from app.serving.kinds import BASKETS, SHOPPERS, Model
from app.serving.propensity_models import ShoppersModel, TableModel
from app.serving.shop import Shop
from app.serving.storefront.rules import NO_RULES, RuleSet, read_rules
from app.serving.versions import load_model

_Model = TypeVar("_Model", bound=Model)
_RETRY_SECONDS = 5
log = logging.getLogger("pannier")


class Failure(NamedTuple):
    version: str
    cause: str
    when: float


class ModelSnapshot(NamedTuple):
    """One moment's models. A request or batch takes this once. Stock, prices and rules change in place."""

    models: Mapping[str, Model]
    pointers: Mapping[str, Pointer]
    failures: Mapping[str, Failure]
    catalogue: dict[str, Item]
    search_entries: dict[str, SearchEntry]

    def model(self, name: str, kind: type[_Model]) -> _Model:
        if not isinstance(model := self.models.get(name), kind):
            raise self._missing(name)
        return model

    def baskets(self) -> BasketsModel:
        return self.model(BASKETS, BasketsModel)

    def propensity(self, name: str) -> ShoppersModel | TableModel:
        model = self.models.get(name)
        if isinstance(model, ShoppersModel | TableModel):
            return model
        if model or name == BASKETS:
            raise BadInput(f"{name!r} is no propensity model. Leave `model` out to score a shopper.")
        raise self._missing(name)

    def _missing(self, name: str) -> PannierError:
        if name in self.failures:
            return Unavailable(self.failures[name].cause)
        if name in self.pointers:
            return Unavailable(f"Model {name!r} has no active version. Activate one of its versions.")
        if name in (BASKETS, SHOPPERS):
            return Unavailable(f"Model {name!r} has no active version. Run `pannier train`.")
        return NotFound(f"There is no model {name!r}. Trained models: {', '.join(self.pointers) or 'none'}.")


class Registry:
    def __init__(self, shop: Shop, has_public_key: Callable[[], bool] = lambda: False) -> None:
        self._shop, self._has_public_key, self._refreshing = shop, has_public_key, threading.Lock()
        self.snapshot = ModelSnapshot({}, {}, {}, {}, {})
        self._revision = CatalogueRevision(-1, -1)
        self._rules, self._rules_revision = NO_RULES, -1

    def refresh(self, *only: str) -> ModelSnapshot:
        """Catch up with the database. A version that will not load leaves the one before it serving."""
        with self._refreshing:
            pointers, revision = (
                read_pointers(self._shop.database),
                read_catalogue_revision(self._shop.database),
            )
            current = self._follow_catalogue(revision)
            models, catalogue = dict(current.models), current.catalogue
            old_failures, failures = self.snapshot.failures, {}
            for name, (_, version) in pointers.items():
                is_loaded = name in models and models[name].version == version
                if version and not is_loaded and (name in only or not only):
                    loaded = self._load(name, version, catalogue, old_failures.get(name))
                    if isinstance(loaded, Failure):
                        failures[name] = loaded
                    else:
                        models[name] = loaded
            if isinstance(baskets := models.get(BASKETS), BasketsModel):
                baskets.follow_rules(self._current_rules())
            for model in models.values() if self._has_public_key() else ():
                model.for_public()  # built here, so that no request waits for it
            self.snapshot = current._replace(models=models, pointers=pointers, failures=failures)
            self._revision = revision
            return self.snapshot

    def _current_rules(self) -> RuleSet:
        if (revision := read_rules_revision(self._shop.database)) != self._rules_revision:
            self._rules = read_rules(self._shop.database, self._shop.settings.timezone)
            self._rules_revision = revision
        return self._rules

    def _follow_catalogue(self, now: CatalogueRevision) -> ModelSnapshot:
        """Unless items were deleted, only those that changed are read."""
        old = self.snapshot
        if now == self._revision:
            return old
        if now.deleted_items != self._revision.deleted_items or now.revision < self._revision.revision:
            catalogue, changed = read_catalogue(self._shop.database), None
            searched = search_entries(catalogue)
        else:
            changed = read_catalogue(self._shop.database, self._revision.revision)
            catalogue, searched = old.catalogue, old.search_entries
            if not changed.keys() <= catalogue.keys():  # a request may be iterating over them
                catalogue, searched = dict(catalogue), dict(searched)
            catalogue.update(changed)
            searched.update(search_entries(changed))
        models = {name: model.with_catalogue(catalogue, changed) for name, model in old.models.items()}
        return old._replace(models=models, catalogue=catalogue, search_entries=searched)

    def _load(self, name: str, version: str, catalogue: Catalogue, last: Failure | None) -> Model | Failure:
        if last and last.version == version and time.monotonic() - last.when < _RETRY_SECONDS:
            return last
        try:
            model = load_model(self._shop, name, version, catalogue)
        except Exception as error:
            known = isinstance(error, PannierError)
            cause = str(error) if known else f"Version {version} of {name!r} failed to load. See the log."
            if not last or last.cause != cause:
                log.error(cause, exc_info=not known)
            return Failure(version, cause, time.monotonic())
        log.info("Serving version %s of %s", version, name)
        return model
