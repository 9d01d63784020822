"""The readers, which turn users' files into records. Nothing here touches the store.

A file of cases passes through these steps:

1. `files` detects the container (CSV, JSON, XLSX, Parquet, TREC) and reads it into a `Table`.
2. `formats` flattens other tools' nested exports into one row per case.
3. `column_mapping` decides which field each column holds.
4. `rows` parses each cell with `cells`, and splits each row into a golden row and an output row.
5. `joining` gives every case an id, and pairs the outputs with the golden set.
"""
