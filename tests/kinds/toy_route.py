"""A route that serves the toy kind, and one that declares no access."""

from fastapi import APIRouter

from app.api.common import ServiceDep, reply
from app.api.routing import KIB, Scope, access
from tests.kinds.toy_kind import SizeModel

router = APIRouter()


@router.post("/basket-size")
@access(Scope.read, KIB)
async def basket_size(shop: ServiceDep):
    model = shop.registry.snapshot.model("size", SizeModel)
    return reply({"size": model.size.item(), "model_version": model.version})


@router.get("/undeclared")
async def undeclared():
    return reply({})
