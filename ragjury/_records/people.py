"""People, their roles, and what each role lets them do."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Right = Literal["read", "annotate", "edit", "manage"]

# The rights of each role. "edit" covers corpora and golden cases.
# A reviewer may not read results, which keeps their annotation blind.
RIGHTS: dict[str, tuple[Right, ...]] = {
    "viewer": ("read",),
    "reviewer": ("annotate",),
    "editor": ("read", "annotate", "edit"),
    "admin": ("read", "annotate", "edit", "manage"),
}


@dataclass(frozen=True)
class Actor:
    """Whoever is using a workspace.

    `name` signs labels and changes. Someone alone on their machine may not have picked one yet.
    """

    role: str | None
    name: str | None = None
    # What they signed in to the dashboard with: their invitation's hash, or their OIDC address.
    credential: str | None = field(default=None, repr=False, compare=False)

    def may(self, right: Right) -> bool:
        """Whether the actor's role has this right."""
        return right in RIGHTS.get(self.role or "", ())


@dataclass(frozen=True)
class Person:
    """Anyone who has labelled or been invited. Without a `role` they cannot sign in."""

    id: int
    name: str
    is_model: bool
    # Whether their access was revoked.
    disabled: bool
    created_at: datetime
    role: str | None
    # The address with which they sign in through OIDC.
    email: str | None
    is_invited: bool
