"""The database, on SQLite or PostgreSQL, with a module for each table or group of tables.

Functions here take a transaction that the caller has opened, and return records. `schema` defines
the tables, and `database` opens the connections.
"""
