"""A small sweep whose outcome is known: more passages find more, up to a point, and cost more."""

import ragjury

CASES = 40
GOLDEN = [
    {"id": f"q{n}", "question": f"Where is gate {n}?", "reference": "Up"} for n in range(CASES)
]
# By `top_k`, the number of cases that are answered right.
RIGHT = {1: 10, 3: 30, 10: 31}


def outputs(right, cost=1.0):
    return [
        {"id": f"q{n}", "answer": "Up" if n < right else "Down", "cost": cost, "latency_ms": 100}
        for n in range(CASES)
    ]


def evaluate(name, right=20, cost=1.0, **options):
    """Store a run on the dataset "golden"."""
    metrics = "exact_match,cost_mean,latency_p95_ms"
    return ragjury.evaluate(outputs(right, cost), GOLDEN, name=name, metrics=metrics, **options)


def sweep():
    """Six runs, named like "small-3". The large model costs twice as much, and is no better."""
    for model, price in (("small", 1), ("large", 2)):
        for top_k, right in RIGHT.items():
            parameters = {"model": model, "top_k": top_k, "seed": 0}
            evaluate(f"{model}-{top_k}", right, price * top_k, parameters=parameters)
