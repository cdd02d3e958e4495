"""A local S3 server, and the AWS settings that lead to it alone."""

import os
import sys
from contextlib import closing, suppress

import httpx
import pytest

from tests.support.ports import free_port
from tests.support.processes import Process, eventually


@pytest.fixture
def s3(tmp_path, monkeypatch):
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    def has_bucket():
        with suppress(httpx.TransportError):
            return httpx.put(f"{endpoint}/shop", trust_env=False).is_success

    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with closing(Process(command, tmp_path, os.environ)) as server:
        eventually(has_bucket)
        server.url, server.endpoint = "s3://shop/pannier", endpoint
        yield server
