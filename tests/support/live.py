"""Golden cases for a live run."""

import ragjury

ONE_QUESTION = [
    {"id": "a", "question": "Capital?", "reference": "Paris is", "relevant_ids": ["d1"]}
]
SECRET = "s3cret-token"


def echo_cases(size):
    """Cases whose reference is their question, so that a target is right if it repeats that."""
    return [{"id": f"n{n}", "question": f"Say {n}", "reference": f"Say {n}"} for n in range(size)]


def only_case(target, golden=ONE_QUESTION, **options):
    """Put one question to a target, and return the stored case."""
    return ragjury.run(golden, target, **options).cases().iloc[0]
