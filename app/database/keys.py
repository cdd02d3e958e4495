"""API keys. Only a digest is stored, so a key is shown once."""

import hashlib
import secrets
from typing import Any, NamedTuple

from sqlalchemy import func, insert, select, update

from app.core.errors import NotFound
from app.core.times import iso_seconds, now_us
from app.database.connection import Database
from app.database.schema import keys


class Key(NamedTuple):
    key_id: str
    digest: str
    name: str
    scope: str
    rate: int | None
    created_us: int
    revoked_us: int | None
    signing_secret: str | None
    """Checking a shopper token takes the secret itself, so it is stored whole."""

    def document(self) -> dict[str, Any]:
        described = {"id": self.key_id, "name": self.name, "scope": self.scope, "rate": self.rate}
        revoked = self.revoked_us and iso_seconds(self.revoked_us)
        return described | {"created": iso_seconds(self.created_us), "revoked": revoked}


def digest_of(secret: bytes) -> str:
    """A created key has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret).hexdigest()


def create_key(database: Database, name: str, scope: str, rate: int | None) -> tuple[Key, str]:
    key_id = secrets.token_hex(4)
    secret = f"pannier_{scope}_{key_id}_{secrets.token_hex(32)}"
    signing_secret = secrets.token_hex(32) if scope == "public" else None
    key = Key(key_id, digest_of(secret.encode()), name, scope, rate, now_us(), None, signing_secret)
    with database.write() as connection:
        connection.execute(insert(keys).values(key._asdict()))
    return key, secret


def read_keys(database: Database) -> list[Key]:
    return [Key(*row) for row in database.fetch(select(keys).order_by(keys.c.created_us))]


def revoke_key(database: Database, key_id: str) -> None:
    """The row stays, so that revoking the last key does not open the server."""
    with database.write() as connection:
        revoked = func.coalesce(keys.c.revoked_us, now_us())
        revocation = update(keys).where(keys.c.key_id == key_id).values(revoked_us=revoked)
        if not connection.execute(revocation).rowcount:
            raise NotFound("No key has this id. `pannier keys list` shows the ids.")
