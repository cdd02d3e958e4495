"""One shop's settings, database and versions. Commands and routes hand it to the same functions."""

from collections.abc import Mapping
from functools import cached_property

from app.artifacts.repository import Artifacts
from app.core.settings import Settings
from app.database.connection import Database
from app.serving.kinds import ServingSpec


class Shop:
    def __init__(self, settings: Settings, database: Database, kinds: Mapping[str, ServingSpec]) -> None:
        self.settings, self.database, self.kinds = settings, database, kinds

    @cached_property
    def artifacts(self) -> Artifacts:
        return Artifacts(self.settings.artifacts, self.settings.home)
