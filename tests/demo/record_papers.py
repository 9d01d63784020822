"""Record the diagnoses that the demo shows where PostgreSQL is not installed.

Run `python -m tests.demo.record_papers`, with PGVECTOR_BIN naming the programs of a server that has
pgvector.
"""

import json
import os
import tempfile
from contextlib import chdir

from ragjury._demo import open_demo, papers
from ragjury._diagnostics.programs import FOLDER_VARIABLE
from ragjury._features.db_health import diagnosis_history, find_database, stored_diagnosis
from ragjury._records.diagnosis import as_plain


def main():
    os.environ[FOLDER_VARIABLE] = os.environ["PGVECTOR_BIN"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        open_demo()
        with papers.offering_papers(at_once=True):
            workspace = papers.demo_workspace()
            location = find_database(workspace, papers.NAME).location
            recorded = [
                as_plain(stored_diagnosis(workspace, reading)) | {"database": papers.RECORDED_AT}
                for reading in diagnosis_history(workspace, location)
            ]
    text = json.dumps(recorded, indent=1, ensure_ascii=False)
    for of_this_machine in ("127.0.0.1", tempfile.gettempdir(), os.environ["PGVECTOR_BIN"]):
        assert of_this_machine not in text, of_this_machine
    papers.RECORDING.write_text(f"{text}\n", encoding="utf-8")
    print(f"Wrote {papers.RECORDING}.")


if __name__ == "__main__":
    main()
