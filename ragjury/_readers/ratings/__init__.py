"""Reading people's ratings, in whatever table they were collected.

1. `label_studio` and `shapes` make the table flat: a row for each annotation, under one header.
2. `columns` gives each column a `Use`, by the user's mapping, its name (`names`) and its content.
3. `spread` tells whether the columns of ratings are reviewers, criteria or both.
4. `rows` makes a `Rating` of each cell that holds one, and `sampling` reads how it was drawn.
"""

from ragjury._readers.ratings.columns import read_columns
from ragjury._readers.ratings.names import is_header_name, scale_in, tidy
from ragjury._readers.ratings.rows import FractionError, Rating, answer_in, point_in, read_ratings
from ragjury._readers.ratings.sampling import SampleDesign, Sampling
from ragjury._readers.ratings.sheet import HOW_TO_FIT_A_SCALE, KnownNames, RatingSheet
from ragjury._readers.ratings.use import FIELDS, IGNORED, Use

__all__ = [
    "FIELDS",
    "HOW_TO_FIT_A_SCALE",
    "IGNORED",
    "FractionError",
    "KnownNames",
    "Rating",
    "RatingSheet",
    "SampleDesign",
    "Sampling",
    "Use",
    "answer_in",
    "is_header_name",
    "point_in",
    "read_columns",
    "read_ratings",
    "scale_in",
    "tidy",
]
