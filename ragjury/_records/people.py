"""Who is acting, and what their role lets them do."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Right = Literal["read", "annotate", "manage"]

# A reviewer may not read results: that is what keeps their judging blind.
RIGHTS: dict[str, tuple[Right, ...]] = {
    "viewer": ("read",),
    "reviewer": ("annotate",),
    "admin": ("read", "annotate", "manage"),
}


@dataclass(frozen=True)
class Actor:
    """`name` signs labels and changes. Someone alone on their machine may not have picked one."""

    role: str | None
    name: str | None = None

    def may(self, right: Right) -> bool:
        return right in RIGHTS.get(self.role or "", ())


@dataclass(frozen=True)
class Person:
    """Anyone who has labelled or been invited. Without a `role` they cannot sign in."""

    id: int
    name: str
    is_model: bool
    disabled: bool
    created_at: datetime
    role: str | None
    email: str | None
    is_invited: bool

    @property
    def access(self) -> str:
        if self.role:
            return "by invitation" if self.is_invited else f"through OIDC, as {self.email}"
        return "none: a model" if self.is_model else "revoked" if self.disabled else "none"
