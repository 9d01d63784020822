"""Two names for one member of an evaluator, of which a subclass may define either."""

import dataclasses
import inspect
from collections.abc import Callable
from operator import attrgetter


def link_alias(cls: type, name: str, alias: str, fits: Callable[[object], bool]) -> None:
    """Make `name` and `alias` agree on a new subclass, whichever of them it defines.

    `fits` says whether a value is of the member's type. A subclass that has a setting called
    `alias`, or a member of another type, means something else by it and keeps it as it is.
    """
    if _is_setting(cls, alias) and alias not in vars(cls):
        # Otherwise the dataclass would take the inherited member for the setting's default.
        setattr(cls, alias, dataclasses.field())
    for ancestor in cls.__mro__:
        if _is_setting(ancestor, alias):
            return
        if alias in vars(ancestor) and not fits(vars(ancestor)[alias]):
            return
    nearest = next(base for base in cls.__mro__ if name in vars(base) or alias in vars(base))
    members = vars(nearest)
    if name not in members:
        setattr(cls, name, members[alias])
    elif _is_setting(nearest, name):
        setattr(cls, alias, property(attrgetter(name)))
    elif alias not in members:
        setattr(cls, alias, members[name])


def _is_setting(cls: type, name: str) -> bool:
    """Whether the class itself declares a dataclass field of that name."""
    annotations = inspect.get_annotations(cls)
    return name in annotations and "ClassVar" not in str(annotations[name])
