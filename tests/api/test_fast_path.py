"""A request that skips FastAPI's routing must be answered like one that does not."""

import asyncio
import json
import socket
import time
from http.client import HTTPResponse

import httpx
import pytest
from fastapi import APIRouter, Depends, Request, Response

from app.api.fast_path import FastPathMiddleware
from app.api.routing import RouteTable, Scope, access
from app.core.settings import Settings
from app.main import create_app
from app.serving.recommend import RecommendRequest
from app.serving.service import Service
from tests.support.replies import refused
from training.kinds import KINDS

ASKED = [
    ("/recommend", {"items": ["flour", 7], "k": 3}),
    ("/recommend", {"items": [], "k": 0}),
    ("/recommend/batch", {"requests": [{"items": ["eggs"]}, {"k": "many"}]}),
    ("/propensity", {"model": "visits", "features": {"pages": 3, "channel": "email"}}),
    ("/propensity", {"shopper_id": "nobody"}),
    ("/propensity/batch", []),
]


@pytest.mark.parametrize(("route", "body"), ASKED)
def test_a_body_gets_one_answer_however_it_arrives(http, route, body):
    text = json.dumps(body).encode()
    whole = http.post(route, json=body)
    chunked = http.post(route, content=iter([text]), headers={"Content-Type": "application/json"})
    assert (chunked.status_code, chunked.json()) == (whole.status_code, whole.json())

    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(text)}\r\n\r\n".encode() + text[:1])
        time.sleep(0.05)
        connection.sendall(text[1:])
        with HTTPResponse(connection) as halves:
            halves.begin()
            assert (halves.status, json.load(halves)) == (whole.status_code, whole.json())


@pytest.mark.parametrize("kind", ["application/json", "application/json; charset=utf-8"])
def test_a_fault_of_the_server_is_a_problem_document_that_quotes_nothing(shop, monkeypatch, kind):
    async def fail(*_):
        raise KeyError("a shopper's id")

    monkeypatch.setattr(Service, "recommend", fail)
    monkeypatch.setattr("app.main.start_logging", lambda: None)  # it would outlast the test
    app, service = create_app(KINDS), Service(Settings(), KINDS)

    async def ask():
        transport = httpx.ASGITransport(
            lambda scope, *rest: app(scope | {"state": {"service": service}}, *rest)
        )
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            return await http.post("/recommend", content=b'{"items": []}', headers={"Content-Type": kind})

    reply = asyncio.run(ask())
    detail = refused(reply, 500)
    assert reply.headers["x-request-id"] in detail
    assert "shopper" not in detail


def test_a_route_with_a_dependency_cannot_be_fast_since_that_would_skip_it():
    router = APIRouter()

    @router.post("/checked", dependencies=[Depends(lambda: None)])
    @access(Scope.read, fast=True)
    async def checked(request: Request, cart: RecommendRequest) -> Response: ...

    with pytest.raises(TypeError, match="POST /checked is fast"):
        FastPathMiddleware(None, RouteTable([router], []))
