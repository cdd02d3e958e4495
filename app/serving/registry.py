"""The active versions of one process, kept in step with the database."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from app.core.catalogue import Catalogue
from app.core.errors import BadInput, NotFound, PannierError, Unavailable
from app.database.items import read_catalogue
from app.database.versions import Pointer, catalogue_revision, read_pointers
from app.serving.baskets_model import BasketsModel
from app.serving.kinds import BASKETS, SHOPPERS, Model
from app.serving.propensity_models import ShoppersModel, TableModel
from app.serving.shop import Shop
from app.serving.versions import load_model

_Model = TypeVar("_Model", bound=Model)
_RETRY_SECONDS = 5
log = logging.getLogger("pannier")


class Failure(NamedTuple):
    version: str
    cause: str
    when: float


class ModelSnapshot(NamedTuple):
    """One moment's models. A request or batch takes this once."""

    models: Mapping[str, Model]
    pointers: Mapping[str, Pointer]
    failures: Mapping[str, Failure]
    catalogue: Catalogue
    catalogue_revision: int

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
        self.snapshot = ModelSnapshot({}, {}, {}, {}, -1)

    def refresh(self, *only: str) -> ModelSnapshot:
        """Catch up with the database. A version that will not load leaves the one before it serving."""
        with self._refreshing:
            database, (models, _, old_failures, catalogue, old_revision) = self._shop.database, self.snapshot
            pointers = read_pointers(database)
            revision = catalogue_revision(database)
            if revision != old_revision:
                catalogue = read_catalogue(database)
                models = {name: model.with_catalogue(catalogue) for name, model in models.items()}
            models, failures = dict(models), {}
            for name, (_, version) in pointers.items():
                is_loaded = name in models and models[name].version == version
                if version and not is_loaded and (name in only or not only):
                    loaded = self._load(name, version, catalogue, old_failures.get(name))
                    if isinstance(loaded, Failure):
                        failures[name] = loaded
                    else:
                        models[name] = loaded
            for model in models.values() if self._has_public_key() else ():
                model.for_public()  # built here, so that no request waits for it
            self.snapshot = ModelSnapshot(models, pointers, failures, catalogue, revision)
            return self.snapshot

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
