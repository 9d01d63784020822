"""Record the diagnoses and trials that the demo shows where PostgreSQL is not installed.

Run `python -m tests.demo.record_papers`, with PGVECTOR_BIN naming the programs of a server that has
pgvector.
"""

import json
import os
import tempfile
from contextlib import chdir

from ragjury._demo import open_demo, papers
from ragjury._diagnostics.programs import FOLDER_VARIABLE
from ragjury._features import db_health
from ragjury._records.diagnosis import as_plain

TRIED = ("duplicate_rate", "query_plan", "vector_distance")


def main():
    os.environ[FOLDER_VARIABLE] = os.environ["PGVECTOR_BIN"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        open_demo()
        with papers.offering_papers(at_once=True):
            workspace = papers.demo_workspace()
            database = db_health.find_database(workspace, papers.NAME)
            diagnoses = [
                db_health.stored_diagnosis(workspace, reading)
                for reading in db_health.diagnosis_history(workspace, database.location)
            ]
            trials = [try_fix(workspace, database, diagnoses[-1], name) for name in TRIED]
    recorded = [as_plain(diagnosis) | {"database": papers.RECORDED_AT} for diagnosis in diagnoses]
    write(papers.RECORDING, recorded)
    write(papers.RECORDED_TRIALS, trials)


def try_fix(workspace, database, diagnosis, name):
    check = db_health.choose_finding(diagnosis, name, None)
    expected = db_health.expectations(workspace, db_health.read_checks(workspace, database))
    stored = db_health.run_trial(workspace, database, expected, check)
    report = stored.trial.as_dict()
    report["copied"]["server"] = "demo"
    print(f"{name}: {stored.trial.outcome}")
    return {
        "fix_key": db_health.fix_key(check),
        "created_at": stored.created_at.isoformat(),
        "report": report,
    }


def write(path, content):
    text = json.dumps(content, indent=1, ensure_ascii=False)
    for of_this_machine in ("127.0.0.1", tempfile.gettempdir(), os.environ["PGVECTOR_BIN"]):
        assert of_this_machine not in text, of_this_machine
    path.write_text(f"{text}\n", encoding="utf-8")
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
