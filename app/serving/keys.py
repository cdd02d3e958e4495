"""The keys that one process accepts. Following them also shows whether the database answers."""

import time
from enum import IntEnum

from app.core.errors import Unavailable
from app.database.connection import Database
from app.database.keys import digest_of, read_keys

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

    def __init__(self, scope: Scope, rate: int | None = None, signing_secret: str | None = None) -> None:
        self.scope, self.rate, self.signing_secret = scope, rate, signing_secret
        self._tokens, self._counted = 0.0, -float("inf")

    def within_rate(self) -> bool:
        if self.rate is None:
            return True
        now = time.monotonic()
        self._tokens = min(2 * self.rate, self._tokens + (now - self._counted) * self.rate)
        self._counted = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class KeyCache:
    def __init__(self, database: Database, admin_key: str | None) -> None:
        self._database = database
        self._fixed = {digest_of(admin_key.encode()): Caller(Scope.admin)} if admin_key else {}
        self._callers = self._fixed
        self._asked: float | None = None
        self.required = bool(admin_key)

    @property
    def database_stalled(self) -> bool:
        asked = self._asked
        return asked is not None and time.monotonic() - asked > _STALLED_SECONDS

    def check_database(self) -> None:
        if self.database_stalled:
            raise Unavailable(
                "The database has stopped answering. Try again shortly; repeating a write is safe."
            )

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
            k.digest: self._callers.get(k.digest) or Caller(Scope[k.scope], k.rate, k.signing_secret)
            for k in valid
        }
        self.required |= bool(keys)
