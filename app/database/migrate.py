"""Opening a database: creating its schema, or bringing an older one up to date."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from sqlalchemy import Connection, inspect

from app.core.errors import BadInput, NotFound, Unavailable
from app.core.scratch import scratch_folder
from app.database.connection import Database, advisory_lock
from app.database.schema import REVISION, REVISION_TABLE, metadata


def prepare(database: Database, *, create: bool) -> None:
    """Create or upgrade the schema. Postgres is shared by replicas, so its owner chooses when to upgrade."""
    found = _stored_revision(database)
    if found is None and not create:
        raise NotFound(f"There is no database yet in {database}. Run `pannier import FILE` to start one.")
    if found is not None and found < REVISION and not database.file:
        raise Unavailable(f"{database} has an older schema. Back it up, then run `pannier migrate`.")
    if found != REVISION:
        migrate(database)


@contextmanager
def scratch_database() -> Iterator[Database]:
    """An empty database in a temporary folder."""
    with scratch_folder() as folder, closing(Database(f"sqlite:///{folder}/empty.db")) as empty:
        migrate(empty)
        yield empty


@contextmanager
def open_backup(file: Path) -> Iterator[Database]:
    """An older backup is migrated as a copy, since the release that wrote it may need it again."""
    with ExitStack() as stack:
        backup = stack.enter_context(closing(Database(f"sqlite:///{file}")))
        if _stored_revision(backup) not in (None, REVISION):
            backup.close()
            copy = shutil.copyfile(file, stack.enter_context(scratch_folder()) / "copy.db")
            backup = stack.enter_context(closing(Database(f"sqlite:///{copy}")))
        prepare(backup, create=False)
        yield backup


def migrate(database: Database) -> bool:
    """Whether there was anything to do. Safe to run from several processes at once."""
    from alembic import command
    from alembic.config import Config

    if database.file:
        _create_file(database.file)
    with database.write() as connection:
        advisory_lock(connection, "migration")
        found = _revision(connection)
        if found == REVISION:
            return False
        if found is None and (taken := metadata.tables.keys() & inspect(connection).get_table_names()):
            raise BadInput(
                f"{database} holds another program's tables ({', '.join(sorted(taken))}). "
                "Give Pannier a database of its own in PANNIER_DATABASE_URL."
            )
        if found is None and not database.file:
            _check_encoding(database, connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
        command.upgrade(config, "head")
    return True


def _check_encoding(database: Database, connection: Connection) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise BadInput(
            f"{database} stores text as {encoding}, which cannot hold every name. "
            "Make one with CREATE DATABASE pannier ENCODING 'UTF8' TEMPLATE template0."
        )


def _stored_revision(database: Database) -> str | None:
    if database.file and not database.file.exists():
        return None
    with database.read() as connection:
        return _revision(connection)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(REVISION_TABLE):
        return None
    found: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {REVISION_TABLE}").scalar()
    if found is not None and found > REVISION:
        raise Unavailable(
            f"A newer Pannier wrote this database (schema {found}). Upgrade Pannier to open it."
        )
    return found


def _create_file(path: Path) -> None:
    # The database holds shoppers' histories, so only its owner may read it.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    # Changing the journal mode ignores the busy timeout, and another first start may be at it too.
    for _ in range(100):
        try:
            with closing(sqlite3.connect(path)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError:
            time.sleep(0.05)
    raise Unavailable(f"SQLite cannot keep a write-ahead log at {path}. Put PANNIER_HOME on a local disk.")
