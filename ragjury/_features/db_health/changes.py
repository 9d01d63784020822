"""What changed from one diagnosis of a database to the next."""

from typing import get_args

from ragjury._diagnostics.postgres import SET_UP_CHECKS
from ragjury._records.diagnosis import DRILL_CHECKS, Change, ChangeKind, Check, Diagnosis

_FINDINGS = ("fail", "warn")
# These look only at what the set-up names, so a subject that is gone is no longer looked at.
_OF_NAMED_SUBJECTS = {*SET_UP_CHECKS, "filtered_searches", "metadata_indexes", "golden_ids"}
# This leaves a table to `query_plan` once a named query reads it.
_YIELDS_TO_SETUP = "missing_indexes"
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
    unchecked_before = {_gap(check) for check in earlier.having("unavailable")}
    # A check that newly skips something may be skipping the subject of an earlier finding.
    partly_run = {c.name for c in later.having("unavailable") if _gap(c) not in unchecked_before}
    if earlier.setup_digest != later.setup_digest:
        partly_run.add(_YIELDS_TO_SETUP)
    looked_everywhere = {c.name for c in later.checks} - partly_run - _OF_NAMED_SUBJECTS

    changes = []
    for key in after | before:
        old, new = before.get(key), after.get(key)
        if new and new.status in _FINDINGS:
            kind = _direction(old, new) if old and old.status in _FINDINGS else "new"
        elif not (old and old.status in _FINDINGS):
            continue
        elif new and new.status == "pass":
            kind = "accepted" if new.is_accepted else "resolved"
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


def _gap(check: Check) -> tuple[str, str, str]:
    """What an unavailable check left out. A subject such as "3 tables" has them as its examples."""
    return check.name, check.subject, repr(check.examples)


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
