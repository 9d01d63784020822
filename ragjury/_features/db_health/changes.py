"""What changed from one diagnosis of a database to the next."""

from typing import get_args

from ragjury._diagnostics.postgres import SET_UP_CHECKS
from ragjury._records.diagnosis import (
    DRILL_CHECKS,
    FINDING_STATUSES,
    Change,
    ChangeKind,
    Check,
    Diagnosis,
)

# These look only at what the set-up names, so a subject that is gone is no longer looked at.
_OF_NAMED_SUBJECTS = {*SET_UP_CHECKS, "filtered_searches", "metadata_indexes", "golden_ids"}
# Another set-up can silence these: by a threshold, or by a named query, to whose `query_plan` the
# first leaves a table.
_YIELD_TO_SETUP = (
    "missing_indexes",
    "bloat",
    "blocked_queries",
    "long_queries",
    "slow_statements",
    "unused_indexes",
    "wraparound",
)
# These say nothing of a store that `vector_stores` could not read.
_OF_STORES = (
    "missing_embeddings",
    "zero_embeddings",
    "mixed_dimensions",
    "empty_chunks",
    "duplicate_chunks",
    "vector_indexes",
    "vector_distance",
    "vector_recall",
    "vector_latency",
)
_OF_DRILLS = frozenset(name for names in DRILL_CHECKS.values() for name in names)
_HIGHER_IS_BETTER = (
    "backup_success_rate",
    "cache_hit_rate",
    "migration",
    "vector_recall",
    "version",
)
# A finding that keeps its status is worse or better once its value has moved by this factor.
_MIN_FACTOR = 1.1
# Times vary from one run to the next.
_MIN_FACTOR_OF_TIMES = 2


def changes_between(earlier: Diagnosis, later: Diagnosis) -> list[Change]:
    """The findings that are new, worse, better or gone, in that order."""
    before = _by_subject(earlier)
    after = _by_subject(later)
    # A check that newly skips something may be skipping the subject of an earlier finding.
    partly_run = {name for name, *_ in _gaps(later) - _gaps(earlier)}
    if "vector_stores" in partly_run:
        partly_run.update(_OF_STORES)
    if has_new_setup := earlier.setup_digest != later.setup_digest:
        partly_run.update(_YIELD_TO_SETUP)
    looked_everywhere = {c.name for c in later.checks} - partly_run - _OF_NAMED_SUBJECTS

    changes = []
    for key in after | before:
        old, new = before.get(key), after.get(key)
        if new and new.status in FINDING_STATUSES:
            kind = _direction(old, new) if old and old.status in FINDING_STATUSES else "new"
        elif not (old and old.status in FINDING_STATUSES):
            continue
        elif new and new.status == "pass":
            is_allowed = new.is_accepted or (has_new_setup and _is_only_tolerated(old, new))
            kind = "accepted" if is_allowed else "resolved"
        elif old.name in _OF_DRILLS:
            continue  # its last result stands until the drill is run again
        else:
            kind = "resolved" if not new and old.name in looked_everywhere else "unchecked"
        if kind and (check := new or old):
            changes.append(
                Change(
                    kind,
                    *key,
                    status=new.status if new else None,
                    value=new.value if new else None,
                    previous_status=old.status if old else None,
                    previous_value=old.value if old else None,
                    unit=check.unit or (old.unit if old else ""),
                )
            )
    return sorted(changes, key=lambda change: get_args(ChangeKind).index(change.kind))


def _by_subject(diagnosis: Diagnosis) -> dict[tuple[str, str], Check]:
    """The worst result of each check on each subject."""
    worst: dict[tuple[str, str], Check] = {}
    for check in diagnosis.checks:
        worst.setdefault((check.name, check.subject), check)
    return worst


def _gaps(diagnosis: Diagnosis) -> set[tuple[str, str, str]]:
    """What its checks left out. A subject such as "3 tables" has them as its examples."""
    misfits = [check for check in diagnosis.having("fail") if check.name == "vector_stores"]
    skipping = [*diagnosis.having("unavailable"), *misfits]
    return {(check.name, check.subject, repr(check.examples)) for check in skipping}


def _is_only_tolerated(old: Check, new: Check) -> bool:
    """Whether a finding passes because its threshold has moved, and would not under the old one."""
    if old.target == new.target or old.value is None or new.value is None:
        return False
    is_higher_better = new.name in _HIGHER_IS_BETTER
    if old.limit is None:
        return new.value <= old.value if is_higher_better else new.value >= old.value
    return new.value < old.limit if is_higher_better else new.value > old.limit


def _direction(old: Check, new: Check) -> ChangeKind | None:
    """Which way a finding that is still there has moved, if it has."""
    if old.status != new.status:
        return "worse" if new.status == "fail" else "better"
    if old.value is None or new.value is None or old.unit != new.unit:
        return None
    smaller, larger = sorted([old.value, new.value])
    factor = _MIN_FACTOR_OF_TIMES if new.unit in ("ms", "s") else _MIN_FACTOR
    if smaller == larger or larger < factor * smaller:
        return None
    return "better" if (new.value > old.value) == (new.name in _HIGHER_IS_BETTER) else "worse"
