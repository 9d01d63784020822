"""The processes on this machine that score batches."""
