"""One metric on one case, through the same checks as in a run."""

from ragjury import Case
from ragjury._core.settings import Settings
from ragjury._features.scoring.apply import apply
from ragjury._features.scoring.registry import choose
from ragjury._records.case import columns_of


def scores(name, cases, **settings):
    cases = [Case(id="x", **fields) for fields in cases]
    columns = {column for case in cases for column in columns_of(case)}
    (offer,) = choose(Settings(evaluators=settings), columns, [name])
    return [found[name] for found in apply(offer.evaluator, [offer.metric], cases, columns)]


def score(name, **fields):
    return scores(name, [fields])[0]
