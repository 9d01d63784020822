"""A few cases with values that are easy to work out by hand."""

import json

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
TWO_ROWS = [
    {"id": 1, "answer": "a", "reference": "A.", "answerable": True}
    | {"relevant_ids": ["d"], "context_ids": ["x", "d"]},
    {"id": 2, "answer": "b", "reference": "b", "context_ids": []},
]
# The same case, as other tools write it.
OTHER_TOOLS_FILES = {
    "ragas 0.1": "question,contexts,answer,ground_truths\nQ?,\"['c 1' 'c 2']\",A,['R']",
    "ragas 0.2": ",user_input,retrieved_contexts,response,reference\n0,Q?,\"['c 1', 'c 2']\",A,R",
    "deepeval": "input,actual_output,expected_output,retrieval_context\nQ?,A,R,c 1|c 2",
    "deepeval run": json.dumps(
        {
            "testRunData": {
                "testCases": [
                    {"input": "Q?", "actualOutput": "A", "expectedOutput": "R"}
                    | {"retrievalContext": ["c 1", "c 2"]}
                ]
            }
        }
    ),
}
# Text that breaks a page, a terminal or a query if it is not escaped.
HOSTILE = (
    "<img src='http://localhost:1/x.png' onerror='alert(1)'> ![p](http://localhost:1/y.png) "
    "**bold** $5 and $6 :red[x] '; DROP TABLE runs; -- [red]x[/red] {{7*7}} 100% \\N"
)


def numbered(size, answer="answer {n}"):
    """Cases whose texts hold their number. `answer` is a format string."""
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
