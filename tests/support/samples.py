"""A few cases with values that are easy to work out by hand."""

GOLDEN = [
    {
        "id": "a",
        "question": "Capital of France?",
        "reference": "Paris",
        "relevant_ids": ["d1", "d2"],
        "level": "easy",
    },
    {
        "id": "b",
        "question": "한국의 수도는?",
        "reference": ["서울", "Seoul"],
        "relevant_ids": ["d3"],
        "level": "easy",
    },
    {
        "id": "c",
        "question": "Largest planet?",
        "reference": "Jupiter",
        "relevant_ids": ["d4"],
        "level": "hard",
        "history": [{"role": "user", "content": "Let us talk about space."}],
    },
    {"id": "d", "question": "Tell me a joke."},
]
OUTPUTS = [
    {"id": "d", "answer": "No.", "context_ids": [], "contexts": [], "latency_ms": 400},
    {
        "id": "c",
        "answer": "Saturn",
        "context_ids": ["x"],
        "contexts": ["Saturn has rings."],
        "latency_ms": 300,
        "scores": {"judge": 0.1},
    },
    {
        "id": "b",
        "answer": "서울입니다",
        "context_ids": ["x", "d3"],
        "contexts": ["Saturn has rings.", "수도는 서울이다."],
        "latency_ms": 200,
        "scores": {"judge": 0.8},
    },
    {
        "id": "a",
        "answer": "It is Paris.",
        "context_ids": ["d1", "x"],
        "contexts": ["Paris is the capital.", "Saturn has rings."],
        "latency_ms": 100,
        "scores": {"judge": 0.9},
    },
]
HOSTILE = (
    "<img src='http://localhost:1/x.png' onerror='alert(1)'> ![p](http://localhost:1/y.png) "
    "**bold** $5 and $6 :red[x] '; DROP TABLE runs; -- [red]x[/red] {{7*7}} 100% \\N"
)


def numbered(size, answer="answer {n}"):
    return [
        {
            "id": f"n{n:03}",
            "question": f"Question {n}?",
            "reference": f"answer {n} of {size}" + " more" * (n % 5),
            "answer": answer.format(n=n),
            "contexts": [f"Passage {n}.", "A common passage."],
            "context_ids": [f"p{n}", "common"],
            "half": "odd" if n % 2 else "even",
        }
        for n in range(size)
    ]
