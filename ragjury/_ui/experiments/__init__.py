"""The tabs of the Runs page, and a case's history across runs."""
