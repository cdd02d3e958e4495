"""A merchandiser's rules, each as JSON under its name."""

from sqlalchemy import delete, func, insert, select

from app.core.errors import Conflict, NotFound
from app.database import counters
from app.database.connection import Database
from app.database.schema import rules

MAX_RULES = 500


def store_rule(database: Database, name: str, rule: str) -> None:
    with database.write() as connection:
        counters.advance(connection, "rules")  # first, so that writers take turns
        connection.execute(delete(rules).where(rules.c.name == name))
        if connection.execute(select(func.count()).select_from(rules)).scalar_one() >= MAX_RULES:
            raise Conflict(
                f"There are {MAX_RULES} rules, the most allowed. Delete one, or join some by a tag."
            )
        connection.execute(insert(rules).values(name=name, rule=rule))


def delete_rule(database: Database, name: str) -> None:
    with database.write() as connection:
        counters.advance(connection, "rules")
        if not connection.execute(delete(rules).where(rules.c.name == name)).rowcount:
            raise NotFound("There is no rule of this name. `pannier rules list` shows them.")


def read_stored_rules(database: Database) -> dict[str, str]:
    return {row.name: row.rule for row in database.fetch(select(rules).order_by(rules.c.name))}


def read_rules_revision(database: Database) -> int:
    with database.read() as connection:
        return counters.current(connection, "rules")
