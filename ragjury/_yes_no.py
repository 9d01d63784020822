"""The ways in which a label says yes or no."""

# By the name of each class of a yes/no label, the words that mean it.
SPELLINGS = {"true": ("true", "yes", "y", "t", "1"), "false": ("false", "no", "n", "f", "0")}


def yes_or_no(label: str) -> bool | None:
    """Read a label such as "Y" or "false" as a boolean, or as `None` if it is neither."""
    word = label.strip().casefold()
    if word in SPELLINGS["true"]:
        return True
    if word in SPELLINGS["false"]:
        return False
    return None
