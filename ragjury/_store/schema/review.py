"""Human review. No deletion cascades to a label."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from ragjury._store.schema.parts import (
    Id,
    Json,
    UtcTime,
    created_at,
    foreign_key,
    id_column,
    metadata,
    one_of,
    required,
)

reviewers = Table(
    "reviewers",
    metadata,
    id_column(),
    required("name", Text),
    required("folded_name", Text, unique=True),
    required("is_model", Boolean),
    Column("disabled_at", UtcTime),
    created_at(),
)

# Who may sign in. An invitation is kept only as its hash.
accounts = Table(
    "accounts",
    metadata,
    foreign_key("reviewer_id", "reviewers", primary_key=True),
    required("role", Text),
    Column("email", Text, unique=True),
    Column("invitation_hash", Text, unique=True),
    one_of("role", "viewer", "reviewer", "editor", "admin"),
)

rubrics = Table(
    "rubrics",
    metadata,
    id_column(),
    required("name", Text),
    required("version", Integer),
    required("definition", Json),
    created_at(),
    UniqueConstraint("name", "version"),
)

# A number that labels give, such as `human.overall`. Rewording a criterion makes a new measure.
measures = Table(
    "measures",
    metadata,
    id_column(),
    required("key", Text, unique=True),
    required("name", Text, unique=True),
    required("by_majority", Boolean),
    required("declaration", Json),
)

queues = Table(
    "queues",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    foreign_key("rubric_id", "rubrics", index=True),
    required("mode", Text),
    required("settings", Json),
    created_at(),
    Column("closed_at", UtcTime),
    Column("archived_at", UtcTime),
    one_of("mode", "answers", "pairs", "passages", "cases"),
    sqlite_autoincrement=True,
)

queue_items = Table(
    "queue_items",
    metadata,
    id_column(),
    foreign_key("queue_id", "queues"),
    required("key", Text),
    # It is NULL where the item is a golden case.
    foreign_key("output_id", "outputs", nullable=True, index=True),
    foreign_key("rival_id", "outputs", nullable=True, index=True),
    Column("passage_rank", Integer),
    required("sampling", Text),
    # The chance that sampling had of picking this item; NULL where chance did not pick it.
    Column("probability", Double),
    UniqueConstraint("queue_id", "key"),
    # A label that waits in a browser must not land on an item that took a deleted one's id.
    sqlite_autoincrement=True,
)

# The golden case of an item, as it was queued. Whoever wrote it does not check it.
queued_cases = Table(
    "queued_cases",
    metadata,
    foreign_key("item_id", "queue_items", cascade=True, primary_key=True, autoincrement=False),
    foreign_key("case_id", "cases", index=True),
    foreign_key("writer_id", "reviewers", nullable=True, index=True),
)

# An item takes the labels of another item of its queue, whose answer looks the same.
reused_labels = Table(
    "reused_labels",
    metadata,
    foreign_key("item_id", "queue_items", cascade=True, primary_key=True, autoincrement=False),
    foreign_key("source_id", "queue_items", cascade=True, index=True),
)

# One label that an item needs, and the reviewer who has leased it or given it.
slots = Table(
    "slots",
    metadata,
    id_column(),
    foreign_key("queue_id", "queues"),
    foreign_key("item_id", "queue_items"),
    required("number", Integer),
    foreign_key("reviewer_id", "reviewers", nullable=True, index=True),
    Column("leased_until", UtcTime),
    required("done", Boolean, default=False),
    # Since when the queue no longer waits for this label.
    Column("closed_at", UtcTime),
    UniqueConstraint("item_id", "number"),
    UniqueConstraint("item_id", "reviewer_id"),
    Index(None, "queue_id", "done", "id"),
)

# People's labels, and adjudications (of the kind "ruling"). Triggers refuse any change to a row,
# so a correction is a new revision. They only let a label on an erased item lose its text.
judgments = Table(
    "judgments",
    metadata,
    id_column(),
    foreign_key("item_id", "queue_items"),
    foreign_key("reviewer_id", "reviewers", index=True),
    required("revision", Integer),
    required("kind", Text),
    required("state", Text),
    required("answers", Json),
    required("comment", Text),
    required("flagged", Boolean),
    required("spans", Json),
    Column("duration_ms", Integer),
    # The sender chooses it, so that sending a label again stores it once.
    Column("token", Text, unique=True),
    created_at(),
    UniqueConstraint("item_id", "reviewer_id", "revision"),
    one_of("kind", "label", "ruling"),
    one_of("state", "given", "skipped", "withdrawn"),
)

# The numbers that a label's answers give, one per measure.
judgment_values = Table(
    "judgment_values",
    metadata,
    foreign_key("judgment_id", "judgments", primary_key=True),
    foreign_key("measure_id", "measures", primary_key=True, index=True),
    required("value", Double),
)

# Someone doubts an item's label. This is no label itself, so it replaces none.
adjudication_requests = Table(
    "adjudication_requests",
    metadata,
    id_column(),
    foreign_key("item_id", "queue_items", index=True),
    required("reason", Text),
    Column("author", Text),
    created_at(),
)

# An item is offered again, to one assignee or else to everyone, in spite of their skips so far.
reassignments = Table(
    "reassignments",
    metadata,
    id_column(),
    foreign_key("item_id", "queue_items", index=True),
    foreign_key("assignee_id", "reviewers", nullable=True, index=True),
    # The newest row of `judgments` at the time. Unlike clocks, ids put the two tables in order.
    required("last_judgment_id", BigInteger),
)

# An adjudicated item of any queue that this queue hands to every reviewer, unmarked. The items of
# one case or conversation share a number.
controls = Table(
    "controls",
    metadata,
    id_column(),
    foreign_key("queue_id", "queues", cascade=True),
    required("number", Integer),
    foreign_key("item_id", "queue_items", cascade=True, index=True),
    UniqueConstraint("queue_id", "item_id"),
)

# An item or a control as one reviewer gets it, in a queue that has controls. The id is random.
handouts = Table(
    "handouts",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    foreign_key("queue_id", "queues", cascade=True),
    foreign_key("reviewer_id", "reviewers", cascade=True, index=True),
    foreign_key("item_id", "queue_items", cascade=True, index=True),
    required("is_control", Boolean),
    Column("place", Integer),
    UniqueConstraint("queue_id", "reviewer_id", "is_control", "item_id"),
)

# The labels on controls. They are not in `judgments`, so that they count for nothing else. Rows
# are only added, and a handout's newest is its current label.
control_labels = Table(
    "control_labels",
    metadata,
    id_column(),
    foreign_key("handout_id", "handouts", index=True),
    required("label", Json),
    Column("token", Text, unique=True),
    created_at(),
)
