"""Alembic's entry point. `app.store.migrate` hands it a connection that holds the migration lock."""

from alembic import context

from app.store.schema import REVISION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, version_table=REVISION_TABLE
)
context.run_migrations()
