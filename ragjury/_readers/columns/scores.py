"""Telling the columns that hold another tool's scores from other numbers."""

import re

from ragjury._readers.cells import split_unit
from ragjury._readers.columns.content import is_boolean, numbers_in
from ragjury._readers.columns.names import WRAPPERS, time_field_of, words_of
from ragjury._readers.columns.survey import Survey

_METRIC_WORD = re.compile(
    r"scores?|ratings?|grade|faithful\w*|grounded\w*|relevanc[ey]|correct(ness)?|accura(cy|te)"
    r"|coherence|fluency|helpful\w*|complete(ness)|concise\w*|clarity|quality|similarity|precision"
    r"|recall|f1|em|bleu\d?|rouge\w*|meteor|bertscore|ndcg\d*|mrr\d*|matched|hallucination"
    r"|hit|reciprocal"
    r"|toxicity|harmfulness|adherence|점수"
)
# A column with one of these words describes a case or a setting, whatever else its name says.
_OTHER_WORD = re.compile(
    r"ids?|idx|index|unnamed|no|num|number|n|k|count|len|length|size|tokens?|words|chars|threshold"
    r"|weight|min|max|temperature|temp|top|alpha|seed|difficulty|complexity|level|priority|severity"
    r"|turn|turns|hops?|page|line|row|rank|order|steps?|calls|version|year|month|day|week|date|time|age"
    r"|timestamp|latency|duration|ms|seconds|cost|price|overlap|repeat|attempt|trial|epoch|fold"
    r"|label|class|category|type|group|expected|gold|target|confi\w+|probability|logprobs?|total|retrieved"
)
# `evaluators/imported.py` takes a score with one of these names for an agent's outcome.
_OUTCOMES = ("reward", "success", "task_success", "task_completion", "resolved", "passed")
_SCORE_WRAPPERS = WRAPPERS | {"metrics", "scores", "evaluation", "eval", "feedback", "results"}
_LESS_IS_BETTER = re.compile(r"halluc|toxic|harm|bias|noise_sens", re.IGNORECASE)


def is_named_as_score(survey: Survey, name: str) -> bool:
    """Whether a column of numbers, or of true and false, has a metric's name."""
    words = words_of(name).split("_")
    # The k of recall@k is a cut-off, not a setting.
    words = words[:-2] if words[-2:] == ["at", "k"] else words
    words = words[:-1] if name.endswith("@k") else words
    words = [word for word in words if word != "rank" or "reciprocal" not in words]
    has_metric_word = any(map(_METRIC_WORD.fullmatch, words))
    if not has_metric_word or any(map(_OTHER_WORD.fullmatch, words)):
        return False
    return numbers_in(survey, name) is not None


def is_named_as_outcome(survey: Survey, name: str) -> bool:
    """Whether a column of numbers, or of true and false, says if an agent reached its goal."""
    return words_of(name) in _OUTCOMES and numbers_in(survey, name) is not None


def may_be_score(survey: Survey, name: str) -> bool:
    """Whether a column's numbers are on a scale that scores use, and its name allows one."""
    if any(map(_OTHER_WORD.fullmatch, words_of(name).split("_"))) or time_field_of(name):
        return False
    if any(is_boolean(cell) or split_unit(cell)[1] for cell in survey.values(name)):
        return False
    numbers = numbers_in(survey, name)
    if not numbers or min(numbers) < -1:
        return False
    has_fractions = any(re.search(r"\d[.,]\d|%", str(cell)) for cell in survey.values(name))
    is_constant = len(numbers) > 2 and len(set(numbers)) == 1
    return max(numbers) <= (100 if has_fractions else 10) and (has_fractions or not is_constant)


def score_name(column: str) -> str:
    """A score's name without the keys around it: `metrics.fluency.score` gives `fluency`."""
    parts = list(dict.fromkeys(part.strip() for part in column.split(".")))
    while len(parts) > 1 and words_of(parts[0]) in _SCORE_WRAPPERS:
        del parts[0]
    if len(parts) > 1 and words_of(parts[-1]) in ("score", "value"):
        del parts[-1]
    # `--map` could not name a score that has an equals sign.
    return ".".join(parts).replace("=", "_")


def may_count_faults(name: str) -> bool:
    """Whether a score's name suggests that less of it is better."""
    return bool(_LESS_IS_BETTER.search(words_of(name)))
