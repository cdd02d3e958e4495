"""`pannier migrate`."""

from contextlib import closing

from pannier.terminal import JsonFlag, print_json, say


def migrate(as_json: JsonFlag = False) -> None:
    """Create the store's schema, or bring it up to date."""
    from app.settings import load_settings
    from app.store import migrate as migrations
    from app.store.database import Database
    from app.store.schema import REVISION

    with closing(Database(load_settings().store_url)) as database:
        changed = migrations.migrate(database)
    if as_json:
        print_json({"store": str(database), "schema": REVISION, "changed": changed})
    else:
        say(f"{database} {'now has' if changed else 'already had'} schema {REVISION}.")
