"""Finding unsupported claims, and what was used of each passage, with no judge."""
