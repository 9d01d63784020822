"""People and their access, in words and as a terminal table."""

from collections.abc import Sequence
from typing import Any

from rich.console import RenderableType

from ragjury._records.people import Person
from ragjury._render.console import table


def describe_access(person: Person) -> str:
    """How a person signs in, or why they cannot."""
    if person.role:
        return "by invitation" if person.is_invited else f"through OIDC, as {person.email}"
    if person.is_model:
        return "none: a model"
    return "revoked" if person.disabled else "none"


def people_to_dict(people: Sequence[Person]) -> dict[str, Any]:
    """The JSON of `people list`."""
    rows = [
        {"name": person.name, "role": person.role, "access": describe_access(person)}
        for person in people
    ]
    return {"people": rows}


def people_table(people: Sequence[Person]) -> RenderableType:
    """Each person with their role and access."""
    rows = [[person.name, person.role or "", describe_access(person)] for person in people]
    return table(["Name", "Role", "Access"], [], rows)
