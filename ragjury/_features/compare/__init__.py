"""Comparing runs: paired and unpaired tests, the leaderboard and robustness."""
