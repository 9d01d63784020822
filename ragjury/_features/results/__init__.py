"""Reading a run's results: aggregates, slices, cases, highlights and exports."""
