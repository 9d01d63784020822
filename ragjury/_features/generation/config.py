"""What a user asks to have generated: how many questions of each kind, and in whose voice."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers.columns.names import is_known
from ragjury._readers.table import plain_name
from ragjury._records.dataset import STATUS_TAG

# The kinds of question: an ordinary one at each level of detail, and two categories.
DETAIL_LEVELS = ("low", "medium", "high")
SPECIAL = "special"
OUT_OF_SCOPE = "out_of_scope"

_MAX_CASES = 10_000
# A persona's attribute becomes a tag, so it cannot have the name of a tag that generation sets.
_RESERVED_TAGS = ("kind", "detail_level", "written_by", "model", STATUS_TAG)
# The special category becomes a kind and a label, and these names mean something else there.
_RESERVED_CATEGORIES = ("ordinary", OUT_OF_SCOPE, "tool", "tools", "human", "judge")


@dataclass(frozen=True)
class GenerationConfig:
    """The mix of questions to generate. The fields' names are stored in a job's request."""

    size: int = 50
    # Both shares are in percent. The rest are ordinary questions.
    emergency_share: float = 10
    out_of_scope_share: float = 10
    # The name of the special category, which is also what the model is asked for.
    emergency: str = "emergency"
    # The values of each attribute, such as an age group.
    personas: Mapping[str, list[str]] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        if type(self.size) is not int or not 1 <= self.size <= _MAX_CASES:
            raise InputError(f"The size must be a whole number from 1 to {_MAX_CASES:,}.")
        if type(self.seed) is not int:
            raise InputError(f"The seed must be a whole number, not {short_repr(self.seed)}.")
        if not _are_percentages([self.emergency_share, self.out_of_scope_share]):
            raise InputError(
                "The emergency share and the out-of-scope share must be percentages that add up "
                "to at most 100."
            )
        is_usable_name = re.fullmatch(r"\w[\w -]{0,59}", self.emergency)
        if not is_usable_name or self.category_label in _RESERVED_CATEGORIES:
            raise InputError(
                f"{short_repr(self.emergency)} cannot name a category. Use other words."
            )
        for attribute, values in self.personas.items():
            _check_attribute(attribute, values)

    @property
    def category_label(self) -> str:
        """The special category's name as it appears in tags and labels, such as `legal_risk`."""
        return plain_name(self.emergency)

    def kind_name(self, kind: str) -> str:
        """Return the name that users know a kind by. They choose that of the special category."""
        return self.category_label if kind == SPECIAL else kind

    def quotas(self) -> Counter[str]:
        """Return how many questions of each kind to write."""
        special = self._cases_for(self.emergency_share)
        out_of_scope = min(self._cases_for(self.out_of_scope_share), self.size - special)
        ordinary = self.size - special - out_of_scope
        by_level = Counter(DETAIL_LEVELS[n % len(DETAIL_LEVELS)] for n in range(ordinary))
        # Adding counters leaves out the kinds with no question.
        return by_level + Counter({SPECIAL: special, OUT_OF_SCOPE: out_of_scope})

    def _cases_for(self, percent: float) -> int:
        # A half is rounded up, which `round` would not always do.
        return int(self.size * percent / 100 + 0.5)


def _are_percentages(shares: list[float]) -> bool:
    are_numbers = all(isinstance(share, int | float) for share in shares)
    return are_numbers and min(shares) >= 0 and sum(shares) <= 100


def _check_attribute(attribute: str, values: object) -> None:
    tag = plain_name(attribute) if _is_printable(attribute) else None
    if tag is None or tag in _RESERVED_TAGS or is_known(tag):
        raise InputError(
            f"{short_repr(attribute)} cannot name a persona's attribute, as it is taken."
        )
    if not (isinstance(values, list | tuple) and values and all(map(_is_printable, values))):
        raise InputError(
            f"The attribute {short_repr(attribute)} needs values, as in age=teen,adult."
        )


def _is_printable(value: object) -> bool:
    return bool(str(value).strip()) and str(value).isprintable()


def parse_personas(lines: Iterable[str]) -> dict[str, list[str]]:
    """Read lines like `age_group=teen, adult, senior` as each attribute's values."""
    personas = {}
    for line in lines:
        if line.strip():
            attribute, _, listed = line.partition("=")
            values = [value.strip() for value in listed.split(",") if value.strip()]
            personas[attribute.strip()] = values
    return personas
