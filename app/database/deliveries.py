"""The counts of webhooks' deliveries, and the lock under which they are applied one at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from filelock import FileLock
from sqlalchemy import case, select

from app.core.errors import Unavailable
from app.database.connection import AnyRow, Database, advisory_lock, upsert
from app.database.schema import deliveries

_d = deliveries.c


@contextmanager
def lock_deliveries(database: Database) -> Iterator[None]:
    """A delivery reads and then writes, so two at once, such as an order and its deletion, could cross."""
    with ExitStack() as stack:
        if database.file:
            try:
                stack.enter_context(FileLock(f"{database.file}-webhooks.lock", database.lock_timeout))
            except OSError:  # which a timeout is too
                raise Unavailable(f"Another webhook holds {database}, or its folder is read-only.") from None
        else:
            advisory_lock(stack.enter_context(database.write()), "webhooks")
        yield


def count_delivery(
    database: Database, platform: str, result: str, time_us: int, cause: str | None, claim: Callable[[], bool]
) -> None:
    """`claim` is asked once the wait for the database is over, and says whether to count it after all."""
    with database.write() as connection:
        if not claim():
            return
        row = {"platform": platform, "result": result, "total": 1, "last_us": time_us, "cause": cause}
        statement = upsert(connection, deliveries).values(row)
        newer = _d.last_us < time_us
        last = {
            name: case((newer, statement.excluded[name]), else_=_d[name]) for name in ("last_us", "cause")
        }
        fields = {"total": _d.total + 1, **last}
        connection.execute(
            statement.on_conflict_do_update(index_elements=["platform", "result"], set_=fields)
        )


def read_deliveries(database: Database) -> Sequence[AnyRow]:
    return database.fetch(select(deliveries))
