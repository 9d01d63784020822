"""What holds back the horizon, behind which alone VACUUM may remove or freeze rows."""

import time
from typing import Any

from ragjury._diagnostics.catalog import Catalog
from ragjury._formatting import pluralize, short_repr

# A busy server always has some transaction open. Only one that outlasts this pause counts.
_PAUSE_S = 0.25
# A replica's feedback, or a running query, is passing until it is this many transactions old.
_PASSING_AGE = 100_000
_REMEDIES = {
    "session": "End that transaction first.",
    "prepared": "End it first, with COMMIT PREPARED or ROLLBACK PREPARED.",
    "slot": "Let its consumer catch up first, or drop the slot.",
    "replica": "End the long query on that replica first.",
}


def lasting_holder(catalog: Catalog) -> Any | None:
    """The row of `horizon.sql` that keeps the dead rows of this database's tables, if one does."""

    def look() -> list[Any]:
        return [
            holder
            for holder in catalog.session.catalog("horizon")
            if holder.is_here and not holder.is_catalog_only and holder.age > 0
            if not holder.is_active
            or holder.age >= _PASSING_AGE
            or (holder.seconds or 0) > catalog.thresholds.long_query_s
        ]

    if not (earlier := {(holder.name, holder.horizon) for holder in look()}):
        return None
    time.sleep(_PAUSE_S)
    return next((holder for holder in look() if (holder.name, holder.horizon) in earlier), None)


def describe_holder(holder: Any) -> str:
    """A sentence that names a row of `horizon.sql`, with its age."""
    who = {
        "session": f"The open transaction of session {holder.name}",
        "prepared": f"The prepared transaction {short_repr(holder.name)}",
        "slot": f"The replication slot {holder.name}",
        "replica": f"The replica that session {holder.name} serves",
    }[holder.kind]
    if not holder.is_here:
        who += f", in the database {short_repr(holder.database)},"
    return f"{who} holds VACUUM back by {pluralize(holder.age, 'transaction')}."


def advice_on_holder(holder: Any) -> str:
    """What a finding says in the place of SQL that this holder would make useless."""
    return f"{describe_holder(holder)} {_REMEDIES[holder.kind]}"
