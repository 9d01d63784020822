"""Names for things whose first choice of name is taken."""

from collections.abc import Iterator
from itertools import count


def numbered(name: str, separator: str = "-") -> Iterator[str]:
    """`name`, then `name-2`, `name-3` and so on."""
    yield name
    yield from (f"{name}{separator}{number}" for number in count(2))
