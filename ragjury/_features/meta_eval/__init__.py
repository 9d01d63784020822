"""Meta-evaluation: checking metrics against people's labels, and extending labels with metrics."""
