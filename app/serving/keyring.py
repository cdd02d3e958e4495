"""The keys that one process accepts. Following them also shows whether the store answers."""

import threading
import time
from enum import IntEnum

from app.store.database import Database
from app.store.keys import digest_of, read_keys

POLL_SECONDS = 0.2
_STALLED_SECONDS = 2.5


class Scope(IntEnum):
    """Each includes those before it."""

    open = 0
    public = 1
    read = 2
    write = 3
    admin = 4


class Caller:
    """A key's scope, and its allowance of requests: a token bucket that holds two seconds' worth."""

    def __init__(self, scope: Scope, rate: int | None = None) -> None:
        self.scope, self.rate = scope, rate
        self._tokens, self._counted = 0.0, -float("inf")

    def within_rate(self) -> bool:
        if self.rate is None:
            return True
        now = time.monotonic()
        self._tokens, self._counted = (
            min(2 * self.rate, self._tokens + (now - self._counted) * self.rate),
            now,
        )
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class Keyring:
    def __init__(self, database: Database, admin_key: str | None) -> None:
        self._database = database
        self._fixed = {digest_of(admin_key.encode()): Caller(Scope.admin)} if admin_key else {}
        self._callers = self._fixed
        self._asked: float | None = None
        self.required = bool(admin_key)

    @property
    def store_stalled(self) -> bool:
        asked = self._asked
        return asked is not None and time.monotonic() - asked > _STALLED_SECONDS

    def has_public_key(self) -> bool:
        return any(caller.scope == Scope.public for caller in self._callers.values())

    def find(self, secret: bytes) -> Caller | None:
        return self._callers.get(digest_of(secret))

    def refresh(self) -> None:
        self._asked = time.monotonic()
        try:
            keys = read_keys(self._database)
        finally:
            self._asked = None
        valid = (key for key in keys if key.revoked_us is None)
        self._callers = self._fixed | {
            k.digest: self._callers.get(k.digest) or Caller(Scope[k.scope], k.rate) for k in valid
        }
        self.required |= bool(keys)

    def follow(self, stop: threading.Event) -> None:
        """Apart from the models, so that loading one never delays a revocation."""
        while not stop.wait(POLL_SECONDS):
            try:
                self.refresh()
            except Exception:  # the registry logs the outage; the known keys stay valid through it
                continue
