"""pass@k and pass^k of a case, from its successes in some attempts.

Both estimators are unbiased. The first is from Chen and others (2021), "Evaluating large language
models trained on code", and the second from Yao and others (2024), "τ-bench".
"""

import numpy as np

from ragjury._statistics.intervals import Values


def pass_all(successes: Values, attempts: Values, k: int) -> Values:
    """pass^k: the chance that k attempts all succeed, which is C(c, k) / C(n, k)."""
    chances = np.ones(len(attempts))
    for drawn in range(k):
        chances *= np.maximum(successes - drawn, 0) / (attempts - drawn)
    return chances


def pass_at(successes: Values, attempts: Values, k: int) -> Values:
    """pass@k: the chance that at least one of k attempts succeeds."""
    return 1 - pass_all(attempts - successes, attempts, k)
