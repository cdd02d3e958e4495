"""The active versions of one process, kept in step with the store."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from app.artifacts.repository import Artifacts
from app.catalogue import Catalogue
from app.errors import BadInput, NotFound, PannierError, Unavailable
from app.plan import BASKETS, SHOPPERS
from app.serving.baskets import BasketsModel
from app.serving.models import Model, ShoppersModel, TableModel, load_model
from app.store.database import Database
from app.store.items import read_catalogue
from app.store.versions import Pointer, catalogue_revision, read_pointers

_POLL_SECONDS = 0.4
_RETRY_SECONDS = 5
log = logging.getLogger("pannier")


class Failure(NamedTuple):
    version: str
    cause: str
    when: float


class Live(NamedTuple):
    """One moment's models. A request or batch takes this once."""

    models: Mapping[str, Model]
    pointers: Mapping[str, Pointer]
    failures: Mapping[str, Failure]
    catalogue: Catalogue
    catalogue_revision: int

    def baskets(self) -> BasketsModel:
        model = self.models.get(BASKETS)
        if not isinstance(model, BasketsModel):
            raise self._missing(BASKETS)
        return model

    def propensity(self, name: str) -> ShoppersModel | TableModel:
        if name == BASKETS:
            raise BadInput("'baskets' is no propensity model. Leave `model` out to score a shopper.")
        model = self.models.get(name)
        if not isinstance(model, ShoppersModel | TableModel):
            raise self._missing(name)
        return model

    def _missing(self, name: str) -> PannierError:
        if name in self.failures:
            return Unavailable(self.failures[name].cause)
        if name in self.pointers:
            return Unavailable(f"Model {name!r} has no active version. Activate one of its versions.")
        if name in (BASKETS, SHOPPERS):
            return Unavailable(f"Model {name!r} has no active version. Run `pannier train`.")
        return NotFound(f"There is no model {name!r}. Trained models: {', '.join(self.pointers) or 'none'}.")


class Registry:
    def __init__(
        self, database: Database, artifacts: Artifacts, has_public_key: Callable[[], bool] = bool
    ) -> None:
        self._has_public_key = has_public_key
        self._database, self._artifacts = database, artifacts
        self._refreshing = threading.Lock()
        self.reached = True
        self.live = Live({}, {}, {}, {}, -1)

    def refresh(self, *only: str) -> None:
        """Catch up with the store. A version that will not load leaves the one before it serving."""
        with self._refreshing:
            old = self.live
            pointers, revision = read_pointers(self._database), catalogue_revision(self._database)
            catalogue = (
                old.catalogue if revision == old.catalogue_revision else read_catalogue(self._database)
            )
            models: dict[str, Model] = dict(old.models)
            failures: dict[str, Failure] = {}
            baskets = models.get(BASKETS)
            if isinstance(baskets, BasketsModel) and catalogue is not old.catalogue:
                models[BASKETS] = baskets.restocked(catalogue)
            for name, (_, version) in pointers.items():
                if (
                    not version
                    or (only and name not in only)
                    or (name in models and models[name].version == version)
                ):
                    continue
                failed = old.failures.get(name)
                if failed and failed.version == version and time.monotonic() - failed.when < _RETRY_SECONDS:
                    failures[name] = failed
                    continue
                try:
                    models[name] = load_model(self._artifacts, name, version, catalogue)
                    log.info("Serving version %s of %s", version, name)
                except Exception as failure:
                    cause = (
                        str(failure)
                        if isinstance(failure, PannierError)
                        else f"Version {version} of {name!r} failed to load. See the log."
                    )
                    failures[name] = Failure(version, cause, time.monotonic())
                    if not failed or failed.cause != cause:
                        log.error(cause, exc_info=not isinstance(failure, PannierError))
            if isinstance(baskets := models.get(BASKETS), BasketsModel) and self._has_public_key():
                _ = baskets.public  # built here, so that no request waits for it
            self.live = Live(models, pointers, failures, catalogue, revision)

    def follow(self, stop: threading.Event) -> None:
        """Refresh until told to stop. While the store is down, what is loaded keeps serving."""
        while not stop.wait(_POLL_SECONDS):
            try:
                self.refresh()
                self.reached = True
            except Exception as failure:
                if self.reached:
                    log.error(
                        "Cannot follow the store: %s", failure, exc_info=not isinstance(failure, PannierError)
                    )
                self.reached = False
