"""How long a diagnosis takes on a store of 100,000 chunks, and whether it finds what was planted.

Run: PGVECTOR_BIN=FOLDER python -m benchmarks.vector_stores
"""

import io
import json
import os
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import ragjury
from tests.support.database_under_test import DatabaseUnderTest
from tests.support.postgres import Postgres

ROWS = 100_000
DIMENSIONS = 384
TOPICS = 300
TENANTS = 50
TABLE = """CREATE EXTENSION vector;
    CREATE TABLE chunks (id serial PRIMARY KEY, content text, metadata jsonb, embedding vector)"""
FAULTS = f"""
    INSERT INTO chunks (content, metadata, embedding)
    SELECT content, metadata, embedding FROM chunks WHERE id <= 500;
    UPDATE chunks SET embedding = NULL WHERE id BETWEEN 1001 AND 1040;
    UPDATE chunks SET embedding = array_fill(0, ARRAY[{DIMENSIONS}]) WHERE id BETWEEN 2001 AND 2030;
    UPDATE chunks SET embedding = '[1,2,3]' WHERE id BETWEEN 3001 AND 3020;
    UPDATE chunks SET content = '' WHERE id BETWEEN 4001 AND 4010;
    VACUUM ANALYZE"""
CHECKS = """golden_set = 'gold'
[[vector_stores]]
table = 'chunks'
distance = 'cosine'
filters = ['tenant']"""


def fill(database: DatabaseUnderTest) -> None:
    """Load chunks of 900 characters, whose vectors gather round topics as real ones do."""
    random = np.random.default_rng(0)
    topics = random.normal(size=(TOPICS, 32))
    points = topics[random.integers(TOPICS, size=ROWS)] + random.normal(size=(ROWS, 32))
    vectors = points @ random.normal(size=(32, DIMENSIONS))
    rows = io.StringIO()
    for n, vector in enumerate(vectors.round(2)):
        metadata = json.dumps({"id": f"c{n}", "tenant": f"t{n % TENANTS}"})
        rows.write(f"{'A chunk. ' * 100}{n}\t{metadata}\t{vector.tolist()}\n")
    rows.seek(0)
    database.sql(TABLE)
    with database.connect() as connection:
        connection.cursor().copy_from(rows, "chunks", columns=("content", "metadata", "embedding"))
    database.sql(FAULTS)


def diagnose(database: DatabaseUnderTest, state: str) -> dict[str, str | None]:
    """Print a diagnosis's time and findings. Returns each finding's fix."""
    began = time.perf_counter()
    diagnosis = database.diagnose(CHECKS)
    print(f"\n{state}: {time.perf_counter() - began:.1f} s")
    findings = diagnosis.having("fail") + diagnosis.having("warn")
    for check in diagnosis.checks:
        if check in findings or check.curve:
            print(f"  {check.status} {check.name}: {check.detail}")
    return {check.name: check.fix for check in findings}


def main() -> None:
    """Diagnose the faulty store, apply the fix that indexes it, and diagnose it again."""
    server = Postgres(Path(os.environ["PGVECTOR_BIN"]), maintenance_work_mem="1GB")
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            chdir(folder),
            DatabaseUnderTest(server) as database,
        ):
            fill(database)
            ids = [[f"c{n}"] for n in range(99, ROWS + 500, 100)]
            cases = [{"question": f"Where is {each}?", "relevant_ids": each} for each in ids]
            ragjury.datasets.publish(cases, "gold")
            database.psql(diagnose(database, "With no index")["vector_indexes"])
            diagnose(database, "With the suggested HNSW index")
    finally:
        server.remove()


if __name__ == "__main__":
    main()
