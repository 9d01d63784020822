"""The readers, which turn users' files into records. Nothing here touches the store.

`sheet.read_sheet` takes a file of cases through these steps:

1. `files` detects the container (CSV, JSON, XLSX, Parquet, TREC) and reads it into a `Table`.
   `containers` finds where the rows are: the sheet, the header, or the list in a JSON document.
2. `formats` recognises other tools' exports, and flattens the nested ones into one row per case.
3. `columns` decides which field each column holds, and accounts for every one.
4. `rows` parses each cell with `cells`, and splits each row into a golden row and an output row.

Then `joining` gives every case an id, and pairs the outputs with the golden set. Wherever a reading
is in doubt, the warning or the error carries a `Remedy`: the mapping that would mend it.
"""
