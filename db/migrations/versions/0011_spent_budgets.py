"""A field for the budget that a stream has spent, which was known only by its error message.

The message stays, so that it can still be shown.
"""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

SPENT_MESSAGE = re.compile(r"The judge has used up the stream's budget of \$([\d,]+\.\d+)\. ")

streams = sa.table(
    "streams",
    sa.column("run_id"),
    sa.column("settings"),
    sa.column("problem"),
    sa.column("spent_budget", sa.Double()),
)


def upgrade() -> None:
    op.add_column("streams", sa.Column("spent_budget", sa.Double(), nullable=True))
    connection = op.get_bind()
    rows = connection.execute(sa.select(streams.c.run_id, streams.c.settings, streams.c.problem))
    for run_id, settings, problem in rows.all():
        message = SPENT_MESSAGE.match(problem)
        if not message:
            continue
        # The stream's own budget is exact. One from ragjury.toml is known only by the message,
        # which rounds it; if that matters, the worker tries once more within the real budget.
        budget = json.loads(settings).get("budget")
        if budget is None:
            budget = float(message[1].replace(",", ""))
        connection.execute(
            streams.update().where(streams.c.run_id == run_id).values(spent_budget=budget)
        )
