"""All that is particular to one kind of model.

Every command imports the kinds, so a spec imports its trainer and networks only where it uses them.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from app.artifacts.bundle import Bundle
from app.serving.kinds import ServingSpec
from training.report.figures import Metrics
from training.report.parts import ReportContent

if TYPE_CHECKING:
    from training.run import Run, TrainedModel

Data = TypeVar("Data")


class Task(NamedTuple):
    recipe: str
    config: Mapping[str, Any]
    """The recipe's tables by name, and the spec's `plan_options`."""
    run: "Run"


class ModelSpec(ServingSpec, Generic[Data]):
    plan_options: tuple[str, ...] = ()
    """The options of the plan that it is trained with, and that its versions record."""
    size_counts: tuple[str, ...] = ()
    """The counts of its data that the gates do not let fall by half."""

    def gpu_defaults(self, data: Data) -> dict[str, dict[str, Any]]:
        """By table, the settings that a GPU gets unless they are given."""
        return {}

    @abstractmethod
    def train(self, data: Data, task: Task) -> "TrainedModel": ...

    @abstractmethod
    def report(self, metrics: Metrics, bundle: Bundle, name_of: Callable[[str], str]) -> ReportContent:
        """`name_of` gives an item's name for its id."""
