"""The yardsticks as a server: `implicit`'s ALS behind FastAPI, and a route that does no work."""

import os
from pathlib import Path

import numpy as np
import orjson
import scipy.sparse as sp
from fastapi import FastAPI, Response
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import BaseModel

from benchmarks.common import read_training_data


class Cart(BaseModel):
    items: list[str]


class Product(BaseModel):
    item: str


def create_app() -> FastAPI:
    sales = read_training_data(Path(os.environ["ORDERS"]))
    baskets = sales.baskets.matrix(len(sales.items))
    kept = np.flatnonzero(baskets.sum(0) >= 3)  # rarer items would only slow it down
    items = [sales.items[code] for code in kept]
    code = {item: at for at, item in enumerate(items)}
    model = AlternatingLeastSquares(factors=128, iterations=1, num_threads=1, random_state=0)
    model.fit(sp.csr_matrix(baskets[:20_000, kept]), show_progress=False)
    fixed = [{"item": item, "probability": 0.1} for item in items[:10]]
    api = FastAPI()

    @api.get("/ready")
    async def ready() -> bool:
        return True

    @api.post("/nothing")
    async def nothing(cart: Cart) -> Response:
        return _reply(fixed)

    @api.post("/als")
    async def als(cart: Cart) -> Response:
        known = sorted({code[item] for item in cart.items if item in code})
        row = sp.csr_matrix((np.ones(len(known), np.float32), known, [0, len(known)]), (1, len(items)))
        best, scores = model.recommend(0, row, recalculate_user=True)
        return _reply(
            [
                {"item": items[at], "probability": score}
                for at, score in zip(best, scores.tolist(), strict=True)
            ]
        )

    @api.post("/similar")
    async def similar(product: Product) -> Response:
        best, scores = model.similar_items(code.get(product.item, 0), 11)
        return _reply(
            [
                {"item": items[at], "similarity": score}
                for at, score in zip(best[1:], scores[1:].tolist(), strict=True)
            ]
        )

    return api


def _reply(recommendations: object) -> Response:
    return Response(orjson.dumps({"recommendations": recommendations}), media_type="application/json")
