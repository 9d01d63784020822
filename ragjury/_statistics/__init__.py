"""Statistical methods on plain arrays: intervals, tests, agreement and clustering."""
