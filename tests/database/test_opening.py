from contextlib import closing
from importlib.resources import files

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.core.errors import BadInput, NotFound, Unavailable
from app.database import migrate as migrations
from app.database.connection import Database
from app.database.migrate import migrate, prepare
from app.database.schema import REVISION, REVISION_TABLE, metadata
from tests.support.ports import free_port


def test_the_migrations_build_the_declared_schema(database):
    assert ScriptDirectory(str(files("migrations"))).get_current_head() == REVISION
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": REVISION_TABLE})
        assert compare_metadata(context, metadata) == []
    assert not migrate(database)


def test_reading_creates_no_store(database_url, tmp_path):
    with closing(Database(database_url)) as database:
        for _ in range(2):
            with pytest.raises(NotFound, match="pannier import"):
                prepare(database, create=False)
    assert not list(tmp_path.iterdir())


def test_a_newer_schema_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {REVISION_TABLE} SET version_num = '9999'")
    with pytest.raises(Unavailable, match="Upgrade Pannier"):
        prepare(database, create=True)


def test_an_older_schema_is_upgraded_on_sqlite_and_waits_on_postgres(database, monkeypatch):
    upgraded = []
    monkeypatch.setattr(migrations, "REVISION", "9999")
    monkeypatch.setattr(migrations, "migrate", upgraded.append)
    if database.file:
        prepare(database, create=True)
    else:
        with pytest.raises(Unavailable, match="pannier migrate"):
            prepare(database, create=True)
    assert len(upgraded) == bool(database.file)


def test_another_programs_tables_are_left_alone(database_url):
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            connection.exec_driver_sql("CREATE TABLE items (sku TEXT)")
        with pytest.raises(BadInput, match=r"another program's tables \(items\)"):
            prepare(database, create=True)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes.db").write_text("not a database" * 100)
    with pytest.raises(Unavailable, match=r"notes\.db is damaged or no database"):
        prepare(Database(f"sqlite:///{tmp_path}/notes.db"), create=True)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://shop:hunter2@127.0.0.1:{port}/shop?sslmode=disable",
        "postgresql://shop@127.0.0.1:{port}/shop?password=hunter2",
        "postgresql://shop:x@hunter2@127.0.0.1:{port}/shop",
        "postgresql://shop:hunter2@127.0.0.1:port/shop",
        "mysql://shop:hunter2@127.0.0.1:{port}/shop",
        "shop:hunter2",
    ],
)
def test_no_error_shows_the_password(url):
    with pytest.raises((BadInput, Unavailable), match="PANNIER_DATABASE_URL") as refusal:
        prepare(Database(url.format(port=free_port())), create=True)
    assert "hunter2" not in str(refusal.value)
