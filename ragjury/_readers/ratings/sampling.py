"""The columns in which an export says how each rated answer was sampled."""

import json
import math
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ragjury._formatting import short_repr
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.literals import structure_in
from ragjury._records.review import RANDOM_SAMPLING, SamplingMethod
from ragjury._records.rubric import Words

METHODS: tuple[SamplingMethod, ...] = get_args(SamplingMethod)
# A spreadsheet rounds the probabilities that it saves.
_ROUNDING = 1e-4

_Stratum = tuple[Annotated[float, Field(ge=1e-12, le=1)], Annotated[int, Field(ge=1, lt=2**31)]]


class SampleDesign(BaseModel):
    """The whole of a run's random sample, of which a file has only the rated answers.

    Attributes:
        drawn: Each inclusion probability, with the number of answers that were drawn with it.
        exported: How many of them the export had, if that is known. It shows deleted rows.
    """

    model_config = ConfigDict(frozen=True)

    drawn: tuple[_Stratum, ...]
    exported: int | None = None
    stratify_by: Words | None = None


class Sampling(NamedTuple):
    """How one answer came to be rated. Only a random sample has the other two fields."""

    method: SamplingMethod
    probability: float | None = None
    design: SampleDesign | None = None

    def to_columns(self) -> dict[str, Any]:
        """The cells that an export has for it."""
        return {
            "sampling": self.method,
            "inclusion_probability": self.probability,
            "sample_design": self.design and self.design.model_dump(mode="json", exclude_none=True),
        }


def sampling_of(
    method: SamplingMethod | None, probability: float | None, design: SampleDesign | None
) -> Sampling | None:
    """What the three cells of a row say together, if anything."""
    if probability is None or (method and method not in RANDOM_SAMPLING):
        return Sampling(method) if method else None
    for exact, _ in design.drawn if design else ():
        if math.isclose(exact, probability, rel_tol=1e-12):
            return Sampling(method or "random", exact, design)
    nearby = [p for p, _ in design.drawn if abs(p - probability) < _ROUNDING] if design else []
    closest = min(nearby, key=lambda exact: abs(exact - probability), default=probability)
    return Sampling(method or "random", closest, design)


def read_probability(cells: Cells, cell: Any) -> float | None:
    """Read a cell as an inclusion probability."""
    # No probability has a thousands separator, so "0,125" and "0.125" are never ambiguous.
    try:
        number = float(cell.replace(",", ".")) if isinstance(cell, str) else cells.number(cell)
    except ValueError:
        number = cells.number(cell)
    if number is None or math.isnan(number):
        return None
    if not 1e-12 <= number <= 1:
        raise ValueError(f"expected a probability above 0 and at most 1, found {short_repr(cell)}.")
    return number


def read_design(cell: Any) -> SampleDesign | None:
    """Read a cell as the design of a sample."""
    if is_nothing(cell):
        return None
    try:
        return _parsed_design(cell if isinstance(cell, str) else json.dumps(cell, default=list))
    except (ValidationError, TypeError):
        raise ValueError(f"expected it as it was exported, found {short_repr(cell)}.") from None


@lru_cache(maxsize=64)  # Every row of a run has the same text.
def _parsed_design(text: str) -> SampleDesign:
    # pandas saves the cell as Python prints it, which is not JSON.
    return SampleDesign.model_validate(structure_in(text))
