"""The checks on any PostgreSQL database, one module per subject."""
