"""The rules of `answer_match` (in `stated`) and `exact_match` (in `exact`).

Both read a text as `terms`, whose numbers come from `numerals`. What stands around a term can
change its meaning: `qualifiers` reads a number's sign, bound and currency, and `symbols` a name's
plus, minus or power. `choices` reads the letters of a multiple-choice answer. `units` knows
the units of measure, and `conversions` the values that have two notations, as 3 pm and 15:00 do.

The rest serve `answer_match`: `reference` says what to look for, `quantities` compares bounds and
units, `directions` reads signs in words, `spelling` finds the other forms of a word, and `unspaced`
finds a word among its neighbours.
"""

from .exact import is_exact_match
from .stated import best_match

__all__ = ["best_match", "is_exact_match"]
