"""The salted digests by which the database knows what it may not store again, without keeping the ids."""

import hashlib
from collections.abc import Callable, Collection, Mapping

from sqlalchemy import Connection, select

from app.database import counters
from app.database.connection import is_in, upsert
from app.database.schema import erasures


def digester(connection: Connection) -> Callable[..., str]:
    salt = counters.current(connection, "salt").to_bytes(8)
    return lambda *texts: hashlib.blake2b("\0".join(texts).encode(), digest_size=16, key=salt).hexdigest()


def mark(connection: Connection, marks: Mapping[str, int]) -> None:
    """Store digests with their times. A stored time only moves forward."""
    if not marks:
        return
    statement = upsert(connection, erasures)
    later = statement.excluded.until_us
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["digest"], set_={"until_us": later}, where=later > erasures.c.until_us
        ),
        [{"digest": key, "until_us": until_us} for key, until_us in marks.items()],
    )


def marked(connection: Connection, digests: Collection[str]) -> dict[str, int]:
    rows = connection.execute(select(erasures).where(is_in(connection, erasures.c.digest, digests)))
    return {row.digest: row.until_us for row in rows}
