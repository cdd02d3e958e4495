"""Alembic's entry point. `app.database.migrate` hands it a connection that holds the migration lock."""

from alembic import context

from app.database.schema import REVISION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, version_table=REVISION_TABLE
)
context.run_migrations()
