"""Names that a caller may give as one text or as several."""

from collections.abc import Iterable


def as_list(names: str | Iterable[str]) -> list[str]:
    """Make a list of one name, or of several."""
    return [names] if isinstance(names, str) else list(names)


def metric_names(names: str | Iterable[str]) -> list[str]:
    """List the names of metrics, which commas may also separate."""
    split = (name.strip() for text in as_list(names) for name in text.split(","))
    return [name for name in split if name]
