"""What serving needs to know of a kind of model. `training/kinds/` has the kinds themselves."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

from app.artifacts.bundle import Bundle
from app.core.arrays import Floats
from app.core.catalogue import Catalogue
from app.serving.evaluation import Evaluation

BASKETS, SHOPPERS = "baskets", "shoppers"
"""The names of the built-in models."""


class StoredVersion(NamedTuple):
    name: str
    version: str
    format: int
    bundle: Bundle
    training: str
    """The version itself, or the one that it is a refresh of."""


class Model(ABC):
    """A loaded version. Its weights never change, so a request sees the same ones from start to end."""

    def __init__(self, stored: StoredVersion) -> None:
        self.name, self.version = stored.name, stored.version
        self.training = stored.training

    @abstractmethod
    def probe(self) -> Floats:
        """Some of its answers. This also compiles its loops before a shopper has to wait for them."""

    def with_catalogue(self, catalogue: Catalogue, changed: Catalogue | None) -> Self:
        """`changed` has all the entries that differ from the last catalogue, if those are known."""
        return self

    def for_public(self) -> Self:
        """The model as a public key may see it."""
        return self


class ServingSpec(ABC):
    kind: str
    config_types: ClassVar[Mapping[str, Mapping[str, type]]]
    """For each recipe, the dataclass of each table that it reads from a `--config` file."""
    from_orders = True
    """Whether `pannier train` fits it on the stored orders, as a model that is named after the kind."""
    takes_names = False
    """Whether further models of this kind can be trained under other names."""

    @abstractmethod
    def load(self, stored: StoredVersion, catalogue: Catalogue | None) -> Model:
        """With no catalogue, every item of the version is on offer."""

    @abstractmethod
    def evaluation(self, metrics: Mapping[str, Any]) -> Evaluation | None:
        """The figure that the gates judge. None where the held-out data could not measure it."""
