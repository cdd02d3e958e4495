"""`pannier migrate`."""

from contextlib import closing

from pannier.terminal import JsonFlag, print_result


def migrate(as_json: JsonFlag = False) -> None:
    """Create the database's schema, or bring it up to date."""
    from app.core.settings import load_settings
    from app.database import migrate as migrations
    from app.database.connection import Database
    from app.database.schema import REVISION

    with closing(Database(load_settings().resolved_database_url)) as database:
        changed = migrations.migrate(database)
    print_result(
        as_json,
        {"store": str(database), "schema": REVISION, "changed": changed},
        f"{database} {'now has' if changed else 'already had'} schema {REVISION}.",
    )
