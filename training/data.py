"""What a model is trained on, with the facts about it that a version records."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.baskets import TrainingData
from app.core.catalogue import Catalogue
from app.core.errors import BadInput


class OrderData:
    def __init__(
        self, sales: TrainingData, catalogue: Catalogue, since: str | None, until: str | None
    ) -> None:
        self.sales, self.catalogue, baskets = sales, catalogue, sales.baskets
        self.settings: dict[str, Any] = {}
        self.facts = {
            "transactions": len(baskets),
            "purchases": int(np.count_nonzero(baskets.sizes)),
            "items": len(sales.items),
            "shoppers": int(baskets.shopper.max(initial=-1)) + 1,
            "fingerprint": _fingerprint(
                [sales.items, sales.stores, sales.quantities, *vars(baskets).values()]
            ),
            "since": since,
            "until": until,
        }


class LabelledTable:
    def __init__(
        self,
        columns: Mapping[str, NDArray[Any]],
        label: str,
        positive: str | None,
        ignore: list[str],
        keep: list[str],
    ) -> None:
        for option, named in (("--label", [label]), ("--ignore", ignore), ("--keep", keep)):
            if unknown := [column for column in named if column not in columns]:
                raise BadInput(f"{option} {unknown[0]!r} is no column. The table has {', '.join(columns)}.")
        if both := set(ignore) & {label, *keep}:
            raise BadInput(f"{min(both)!r} is both ignored and used. Name it in only one option.")
        self.columns = used = {name: values for name, values in columns.items() if name not in ignore}
        self.label, self.positive, self.ignore, self.keep = label, positive, ignore, keep
        self.settings = {"label": label, "positive": positive, "ignore": ignore, "keep": keep}
        self.facts = {"rows": len(used[label]), "fingerprint": _fingerprint([list(used), *used.values()])}


def _fingerprint(parts: Iterable[NDArray[Any] | list[str]]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        numeric = isinstance(part, np.ndarray) and part.dtype != object
        digest.update(np.asarray(part).tobytes() if numeric else repr(list(part)).encode())
    return f"sha256:{digest.hexdigest()}"
