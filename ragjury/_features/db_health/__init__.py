"""Diagnosing a database, and keeping the history of its health."""

from ragjury._features.db_health.diagnose import (
    OWN_STORE,
    DatabaseToDiagnose,
    database_names,
    diagnose_database,
    diagnosed_locations,
    diagnosis_history,
    find_database,
    stored_diagnosis,
    weekly_growth_bytes,
)
from ragjury._features.db_health.jobs import latest_drill, submit_drill

__all__ = [
    "OWN_STORE",
    "DatabaseToDiagnose",
    "database_names",
    "diagnose_database",
    "diagnosed_locations",
    "diagnosis_history",
    "find_database",
    "latest_drill",
    "stored_diagnosis",
    "submit_drill",
    "weekly_growth_bytes",
]
