"""The paper's Algorithm 1: a Markov chain that alternates corruption with a draw from the auto-encoder."""

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets, corrupt, draw
from app.core import limits
from app.core.arrays import Floats, Ints
from app.core.errors import BadInput


class ChainGenerator:
    """Each basket ends a chain of its own, started from the item marginals. Any thread may call it."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = AutoEncoder.load(bundle)
        self._support: Floats = self._network.support.numpy()
        self._steps: int = bundle.values["chain_steps"]

    def generate(
        self, count: int, rng: np.random.Generator, containing: Ints, steps: int | None
    ) -> tuple[Ints, Ints]:
        """The offsets and item codes of `count` baskets. It holds count x items chances at a time."""
        steps = self._steps if steps is None else steps
        if not 0 <= steps <= limits.CHAIN_STEPS:
            raise BadInput(f"A chain cannot take {steps} steps. Ask for 0 to {limits.CHAIN_STEPS}.")

        def draw_containing(chances: Floats) -> ItemSets:
            # The outputs are independent, so this is the exact conditional. Corruption needs no change.
            chances[:, containing] = 1
            return draw(chances, rng)

        baskets = draw_containing(np.tile(self._support, (count, 1)))
        for _ in range(steps):
            baskets = draw_containing(self._network.chances(corrupt(baskets, self._support, rng)))
        return baskets.starts, baskets.items
