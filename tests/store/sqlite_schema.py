"""Writes db/sqlite_schema.sql from the migrations. Run: python -m tests.store.sqlite_schema"""

from sqlalchemy import create_engine

from ragjury._store import migrate

NOTICE = "-- What the migrations make of a new SQLite file. `make schema` writes this file.\n"


def schema_after(revision):
    """The script that makes the store which the migrations up to this revision make."""
    engine = create_engine("sqlite://")
    with engine.begin() as connection:
        migrate.run_migrations(connection, revision)
        made = connection.exec_driver_sql(
            "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name != 'sqlite_sequence' "
            "ORDER BY type != 'table', rowid"
        )
        statements = [*made.scalars(), f"INSERT INTO alembic_version VALUES ('{revision}')"]
    engine.dispose()
    return NOTICE + "".join(statement + migrate.STATEMENT_END for statement in statements)


if __name__ == "__main__":
    migrate.SQLITE_SCHEMA.write_text(schema_after(migrate.revisions()[-1]), encoding="utf-8")
