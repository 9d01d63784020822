"""The themes of reviewers' comments. The comments themselves stay in `judgments`."""

from sqlalchemy import Boolean, Column, Table, Text

from ragjury._store.schema.parts import foreign_key, id_column, metadata, one_of, required

themes = Table(
    "themes",
    metadata,
    id_column(),
    required("name", Text),
    required("folded_name", Text, unique=True),
    required("is_complaint", Boolean),
    required("is_kept", Boolean),
    sqlite_autoincrement=True,
)

# A comment's theme. `key` is a digest of the comment's item, author, place and text.
comment_themes = Table(
    "comment_themes",
    metadata,
    Column("key", Text, primary_key=True),
    foreign_key("theme_id", "themes", nullable=True, index=True),
    required("placed_by", Text),
    one_of("placed_by", "wording", "judge", "person"),
)
