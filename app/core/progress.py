"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, the steps done and the steps in all (0 while unknown). Cheap to call often."""


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers with nobody to tell."""
