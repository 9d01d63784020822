"""The database. Functions here take a transaction that a use case opened, and return records."""
