"""API keys. Only a digest is stored, so a key is shown once."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import func, insert, select, update

from app.errors import NotFound
from app.store.database import Database
from app.store.schema import keys
from app.times import now_us


class Key(NamedTuple):
    key_id: str
    digest: str
    name: str
    scope: str
    rate: int | None
    created_us: int
    revoked_us: int | None


def digest_of(secret: bytes) -> str:
    """A created key has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret).hexdigest()


def create_key(database: Database, name: str, scope: str, rate: int | None) -> tuple[Key, str]:
    key_id = secrets.token_hex(4)
    secret = f"pannier_{scope}_{key_id}_{secrets.token_hex(32)}"
    key = Key(key_id, digest_of(secret.encode()), name, scope, rate, now_us(), None)
    with database.write() as connection:
        connection.execute(insert(keys).values(key._asdict()))
    return key, secret


def read_keys(database: Database) -> list[Key]:
    with database.read() as connection:
        return [Key(*row) for row in connection.execute(select(keys).order_by(keys.c.created_us))]


def revoke_key(database: Database, key_id: str) -> None:
    """The row stays, so that revoking the last key does not open the server."""
    with database.write() as connection:
        revoked = func.coalesce(keys.c.revoked_us, now_us())
        if not connection.execute(
            update(keys).where(keys.c.key_id == key_id).values(revoked_us=revoked)
        ).rowcount:
            raise NotFound("No key has this id. `pannier keys list` shows the ids.")
