"""What real purchases look like, to set beside synthetic baskets."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from app.catalogue import UNLISTED, Catalogue
from app.store.database import Database
from app.store.glances import sample_purchases

_SAMPLE = 20_000
_ITEMS = 20


def basket_profile(database: Database, catalogue: Catalogue, containing: Collection[str]) -> dict[str, Any]:
    required = set(containing)
    baskets = [basket for basket in sample_purchases(database, _SAMPLE) if required.issubset(basket)]
    sold = Counter(item for basket in baskets for item in basket if item not in required)
    commonest = sorted(sold, key=lambda item: (-sold[item], item))[:_ITEMS]
    return {
        "baskets": len(baskets),
        "sizes": [{"size": size, "baskets": n} for size, n in sorted(Counter(map(len, baskets)).items())],
        "items": [
            {"item": item, "name": catalogue.get(item, UNLISTED).name, "baskets": sold[item]}
            for item in commonest
        ],
    }
