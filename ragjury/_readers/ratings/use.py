"""What a column of a file of ratings is read as, and how `--map` writes that."""

import re
from dataclasses import dataclass
from typing import Self

from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.table import plain_name

FIELDS = (
    *("id", "repeat", "question", "answer", "run", "reviewer", "criterion", "value", "comment"),
    *("kind", "labelled_by", "flagged", "spans", "wrong_steps", "seconds"),
    *("sampling", "inclusion_probability", "sample_design"),
)
_FILL_DOWN = ":fill_down"
_QUALIFIED = re.compile(
    r"(?:runs\.(?P<run>.+?)(?:\.(?!$)|$))?"
    r"(?:reviewers\.(?P<reviewer>.+?)(?:\.(?!$)|$))?"
    r"(?:criteria\.(?P<criterion>.+)|(?P<field>comment|name|seconds))?",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Use:
    """A field, with whatever the column's header says about all of its cells.

    `reviewers.Ann.criteria.clarity` is the field `value`, of that reviewer on that criterion.

    Attributes:
        fills_down: Whether an empty cell repeats the one above, as merged cells do.
    """

    field: str
    run: str | None = None
    reviewer: str | None = None
    criterion: str | None = None
    fills_down: bool = False

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """The use that a text names, if it names one."""
        field = plain_name(text).removesuffix(_FILL_DOWN)
        if field in (*FIELDS, IGNORE):
            return cls(field, fills_down=field != plain_name(text))
        match = _QUALIFIED.fullmatch(text.strip())
        if not match or not (match["run"] or match["reviewer"] or match["criterion"]):
            return None
        field = (match["field"] or "value").lower().replace("name", "reviewer")
        return cls(field, match["run"], match["reviewer"], match["criterion"])

    def __str__(self) -> str:
        qualifiers = {"runs": self.run, "reviewers": self.reviewer, "criteria": self.criterion}
        parts = [f"{kind}.{name}" for kind, name in qualifiers.items() if name]
        if not parts:
            return self.field + (_FILL_DOWN if self.fills_down else "")
        if self.field != "value":
            parts.append(self.field.replace("reviewer", "name"))
        return ".".join(parts)

    @property
    def is_qualified(self) -> bool:
        return bool(self.run or self.reviewer or self.criterion)

    @property
    def is_exclusive(self) -> bool:
        """Whether only one column can have this use."""
        return not self.is_qualified and self.field not in (IGNORE, "comment")


IGNORED = Use(IGNORE)
