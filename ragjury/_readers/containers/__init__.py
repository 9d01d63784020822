"""Getting the rows out of each kind of file: CSV, workbooks, JSON, and TREC's rankings."""
