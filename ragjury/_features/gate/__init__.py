"""The gate: checking a run against thresholds and against a baseline."""
