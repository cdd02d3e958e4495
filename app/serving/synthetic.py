"""Synthetic baskets in fixed chunks, so that a seed gives the same ones however the work is paced."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import torch
from pydantic import Field

from app.baskets.generator.sequential import Conditions, Sampler
from app.baskets.paper.chain import ChainGenerator
from app.core import limits
from app.core.arrays import Ints, offsets
from app.core.catalogue import UNLISTED, Catalogue
from app.core.devices import CPU
from app.core.errors import BadInput
from app.core.lines import SYNTHETIC_PREFIX
from app.core.progress import Progress
from app.core.times import as_days, parse_time
from app.database.connection import Database
from app.database.queries import sample_purchases
from app.serving.baskets_model import BasketsModel
from app.serving.fields import Id, Seed, StrictModel, Time

_CHAIN_CHUNK = 512
_SEQUENTIAL_CHUNK = 2048
_ATTEMPTS = 30
_PROFILED_BASKETS = 20_000
_PROFILED_ITEMS = 20


class GenerationRequest(StrictModel):
    seed: Seed | None = Field(None, description="Drawn afresh and echoed unless given.")
    containing: list[Id] = Field([], max_length=50, description="Every basket holds all of these.")
    store: Id | None = Field(None, description="Baskets like this store's.")
    since: Time | None = Field(None, description="Baskets like those from this day on.")
    until: Time | None = Field(None, description="Baskets like those up to and including this day.")
    steps: int | None = Field(
        None, ge=1, le=limits.CHAIN_STEPS, description="Of the chain, for a version of the paper recipe."
    )


class Generation:
    def __init__(
        self, model: BasketsModel, options: GenerationRequest, timezone: ZoneInfo, device: torch.device = CPU
    ) -> None:
        self._model, self._store = model, options.store
        # A fresh seed stays below 2**53, so that JavaScript can send it back unharmed.
        self.seed = secrets.randbits(48) if options.seed is None else options.seed
        containing = _required(model, options.containing)
        self._sample: Sampler
        if isinstance(model.generator, ChainGenerator):
            if (options.store, options.since, options.until) != (None, None, None):
                raise BadInput("The paper's chain takes no store, since or until. Train the default recipe.")
            self.method, self._chunk = "chain", _CHAIN_CHUNK
            self._sample = partial(model.generator.generate, containing=containing, steps=options.steps)
        else:
            if options.steps is not None:
                raise BadInput("Only a version of the paper recipe takes steps. Leave it out.")
            self.method, self._chunk = "sequential", _SEQUENTIAL_CHUNK
            conditions = Conditions(containing, _store(model, options.store), *_span(options, timezone))
            self._sample = model.generator.on(device).sampler(
                conditions, np.random.default_rng([self.seed, 0])
            )

    def chunks(self, count: int) -> Iterator[tuple[Ints, Ints]]:
        """Each is the offsets of some baskets, and the generator's codes of their items."""
        for number, start in enumerate(range(0, count, self._chunk)):
            yield self._draw(min(self._chunk, count - start), np.random.default_rng([self.seed, 1, number]))

    def baskets(self, count: int) -> Iterator[list[list[str]]]:
        """The same chunks, as lists of item ids."""
        items = self._model.generator_items
        for starts, codes in self.chunks(count):
            texts = [items[code] for code in codes.tolist()]
            yield [texts[first:last] for first, last in pairwise(starts.tolist())]

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Baskets lose the items that are never generated. Those that had no other are drawn again."""
        sizes, codes, missing = [], [], count
        for attempt in range(_ATTEMPTS):
            starts, drawn = self._sample(min(missing << attempt, self._chunk), rng)
            kept = ~self._model.never_generated[drawn]
            left = np.diff(offsets(kept)[starts])
            sizes.append(left[left > 0][:missing])
            codes.append(drawn[kept][: sizes[-1].sum()])
            if not (missing := missing - len(sizes[-1])):
                return offsets(np.concatenate(sizes)), np.concatenate(codes)
        raise BadInput(
            "Nearly all such baskets hold only unlisted items that under three buyers bought, which may be "
            "customers' own words. List your products with `pannier import-items`."
        )

    def lines(self, count: int, with_quantities: bool, progress: Progress) -> Iterator[pl.DataFrame]:
        """A row per basket and item. The ids hold the seed, so that two runs can share a database."""
        items, done = pl.Series(self._model.generator_items), 0
        rng = np.random.default_rng([self.seed, 2])
        for starts, codes in self.chunks(count):
            numbers = np.repeat(np.arange(1, len(starts)) + done, np.diff(starts))
            rows = pl.DataFrame({"number": numbers, "item": items[codes]}).select(
                pl.format(f"{SYNTHETIC_PREFIX}{self.seed}-{{}}", "number").alias("transaction_id"),
                *([pl.lit(self._store).alias("store")] if self._store else []),
                "item",
            )
            if with_quantities:
                quantity, price = (
                    pl.Series(drawn, nan_to_null=True) for drawn in self._model.amounts.draw(codes, rng)
                )
                rows = rows.with_columns(quantity=quantity, price=price)
            yield rows
            done += len(starts) - 1
            progress("Generating", done, count)


def _required(model: BasketsModel, items: list[str]) -> Ints:
    codes = {item: code for code, item in enumerate(model.generator_items)} if items else {}
    if unknown := [item for item in items if item not in codes]:
        raise BadInput(
            f"containing: this version's training saw no purchase of {', '.join(map(repr, unknown))}. "
            "Check the ids, or train again on orders that hold them."
        )
    if barred := [item for item in items if model.never_generated[codes[item]]]:
        raise BadInput(
            f"containing: {barred[0]!r} is never generated, since it is no goods or may be one customer's "
            'own line. If it is a product, say so with PATCH /items and "recommendable": true.'
        )
    return np.array(sorted({codes[item] for item in items}), np.int32)


def _store(model: BasketsModel, store: str | None) -> int | None:
    if store is None:
        return None
    stores = model.stores
    if store not in stores:
        known = (
            f"Choose among {', '.join(stores[:20])}." if stores else "Its orders named none; leave it out."
        )
        raise BadInput(f"store: this version was not trained on {store!r}. {known}")
    return stores.index(store)


def _span(options: GenerationRequest, timezone: ZoneInfo) -> Iterator[float | None]:
    for text, end in ((options.since, False), (options.until, True)):
        yield None if text is None else float(as_days(np.array(parse_time(text, timezone, end_of_day=end))))


def basket_profile(database: Database, catalogue: Catalogue, containing: Collection[str]) -> dict[str, Any]:
    """What real purchases look like, to set beside synthetic baskets."""
    required = set(containing)
    baskets = [
        basket for basket in sample_purchases(database, _PROFILED_BASKETS) if required.issubset(basket)
    ]
    sold = Counter(item for basket in baskets for item in basket if item not in required)
    commonest = sorted(sold, key=lambda item: (-sold[item], item))[:_PROFILED_ITEMS]
    return {
        "baskets": len(baskets),
        "sizes": [{"size": size, "baskets": n} for size, n in sorted(Counter(map(len, baskets)).items())],
        "items": [
            {"item": item, "name": catalogue.get(item, UNLISTED).name, "baskets": sold[item]}
            for item in commonest
        ],
    }
