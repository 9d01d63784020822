"""Corpora, the role of editor, and queues of golden cases."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)

OLD_ROLES = "role IN ('viewer', 'reviewer', 'admin')"
ROLES = "role IN ('viewer', 'reviewer', 'editor', 'admin')"
OLD_MODES = "mode IN ('answers', 'pairs', 'passages')"
MODES = "mode IN ('answers', 'pairs', 'passages', 'cases')"


def upgrade() -> None:
    _create_corpora()
    if op.get_bind().dialect.name == "sqlite":
        _loosen_on_sqlite()
    else:
        _loosen_on_postgres()
    _give_datasets_a_corpus()
    _create_queued_cases()
    op.add_column("dataset_changes", sa.Column("token", sa.Text()))
    op.create_index(op.f("ix_dataset_changes_token"), "dataset_changes", ["token"], unique=True)


def _create_corpora() -> None:
    op.create_table(
        "corpora",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("passages", sa.Integer(), nullable=False),
        sa.Column("terms", sa.BigInteger(), nullable=False),
        sa.Column("next_number", sa.BigInteger(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_corpora")),
        sa.UniqueConstraint("name", name=op.f("uq_corpora_name")),
    )
    op.create_table(
        "corpus_passages",
        sa.Column("corpus_id", ID, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("page", sa.Integer()),
        sa.Column("text", sa.Text(), nullable=False),
        _belongs_to_corpus("corpus_passages"),
        sa.PrimaryKeyConstraint("corpus_id", "number", name=op.f("pk_corpus_passages")),
        sa.UniqueConstraint("corpus_id", "key", name=op.f("uq_corpus_passages_corpus_id_key")),
    )
    for columns in (["corpus_id", "file", "document", "page"], ["corpus_id", "document", "number"]):
        op.create_index(op.f(f"ix_corpus_passages_{'_'.join(columns)}"), "corpus_passages", columns)
    op.create_table(
        "corpus_terms",
        sa.Column("corpus_id", ID, nullable=False),
        sa.Column("term", sa.Text(), nullable=False),
        sa.Column("postings", sa.Text(), nullable=False),
        _belongs_to_corpus("corpus_terms"),
        sa.PrimaryKeyConstraint("corpus_id", "term", name=op.f("pk_corpus_terms")),
    )


def _belongs_to_corpus(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_corpus_id")
    return sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=name, ondelete="CASCADE")


def _give_datasets_a_corpus() -> None:
    # Alembic would add the constraint in a second statement, which SQLite does not have.
    column_type = ID.compile(op.get_bind().dialect)
    op.execute(
        f"ALTER TABLE datasets ADD COLUMN corpus_id {column_type} "
        "CONSTRAINT fk_datasets_corpus_id REFERENCES corpora (id)"
    )
    op.create_index(op.f("ix_datasets_corpus_id"), "datasets", ["corpus_id"])


def _create_queued_cases() -> None:
    op.create_table(
        "queued_cases",
        sa.Column("item_id", ID, nullable=False, autoincrement=False),
        sa.Column("case_id", ID, nullable=False),
        sa.Column("writer_id", ID),
        sa.ForeignKeyConstraint(
            ["item_id"],
            ["queue_items.id"],
            name=op.f("fk_queued_cases_item_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=op.f("fk_queued_cases_case_id")),
        sa.ForeignKeyConstraint(
            ["writer_id"], ["reviewers.id"], name=op.f("fk_queued_cases_writer_id")
        ),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_queued_cases")),
    )
    for column in ("case_id", "writer_id"):
        op.create_index(op.f(f"ix_queued_cases_{column}"), "queued_cases", [column])


def _loosen_on_postgres() -> None:
    for table, column, condition in (("accounts", "role", ROLES), ("queues", "mode", MODES)):
        name = op.f(f"ck_{table}_{column}")
        op.drop_constraint(name, table)
        op.create_check_constraint(name, table, condition)
    op.alter_column("queue_items", "output_id", nullable=True)


def _loosen_on_sqlite() -> None:
    """SQLite cannot alter a constraint, so each table is dropped and made again.

    Foreign keys cannot be switched off inside a transaction, only checked at its end. Dropping
    `queues` therefore cascades to two tables, whose rows are put back.
    """
    op.execute("PRAGMA defer_foreign_keys = ON")
    _remake("accounts", OLD_ROLES, ROLES)
    _remake("queue_items", "output_id INTEGER NOT NULL", "output_id INTEGER")

    op.execute("CREATE TABLE kept_looks AS SELECT * FROM test_looks")
    op.execute("CREATE TABLE kept_judges AS SELECT id, queue_id FROM judges")
    _remake("queues", OLD_MODES, MODES)
    op.execute("INSERT OR IGNORE INTO test_looks SELECT * FROM kept_looks")
    op.execute(
        "UPDATE judges SET queue_id = (SELECT queue_id FROM kept_judges WHERE id = judges.id)"
    )
    op.execute("DROP TABLE kept_looks")
    op.execute("DROP TABLE kept_judges")


def _remake(table: str, old: str, new: str) -> None:
    """Make a SQLite table again, with one part of its definition replaced."""
    run = op.get_bind().exec_driver_sql
    definitions = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL"
    create_table, *indexes = run(f"{definitions} ORDER BY type <> 'table'", (table,)).scalars()
    last_id = run("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar()

    run(f"CREATE TABLE kept_rows AS SELECT * FROM {table}")
    run(f"DROP TABLE {table}")
    for statement in (create_table.replace(old, new), *indexes):
        run(statement)
    # The id of a deleted row must not be given out again.
    if last_id is not None:
        run("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last_id))
    run(f"INSERT INTO {table} SELECT * FROM kept_rows")
    run("DROP TABLE kept_rows")
