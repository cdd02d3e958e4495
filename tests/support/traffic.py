"""Requests in the background while a test causes a fault."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

_MAX_REQUESTS = 200_000


@contextmanager
def traffic(server, *senders):
    """Each sender takes a client and a number, in a thread of its own. Yields the count of each status."""
    stop, statuses, lock = threading.Event(), Counter(), threading.Lock()

    def keep_sending(send):
        with httpx.Client(base_url=server.http.base_url, timeout=60, trust_env=False) as http:
            for number in range(_MAX_REQUESTS):
                try:
                    status = send(http, number).status_code
                except httpx.TransportError:
                    status = "no answer"
                with lock:
                    statuses[status] += 1
                if stop.wait(0.005):
                    return

    with ThreadPoolExecutor(len(senders)) as threads:
        running = [threads.submit(keep_sending, send) for send in senders]
        try:
            yield statuses
        finally:
            stop.set()
    for future in running:
        future.result()


def anonymous(http, _):
    return http.post("/recommend", json={"items": ["flour"]})


def personal(http, _):
    return http.post("/recommend", json={"items": ["flour"], "shopper_id": "c17"})


def propensity(http, _):
    return http.post("/propensity", json={"shopper_id": "c17"})


def synthetic(http, _):
    return http.post("/synthetic-baskets", json={"count": 20})
