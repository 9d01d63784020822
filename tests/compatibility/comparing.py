"""What today's code has lost against a release. Whatever it has gained is no loss."""


def surface_losses(recorded, current, path=()):
    """One line for each entry of a recorded surface that is gone or has changed."""
    losses = []
    for key, before in recorded.items():
        place = " > ".join((*path, key))
        if key not in current:
            losses.append(f"{place} is gone")
        elif isinstance(before, dict) and isinstance(current[key], dict):
            losses += surface_losses(before, current[key], (*path, key))
        elif not _still_allows(key, before, current[key]):
            losses.append(f"{place} was {before!r}, and is {current[key]!r}")
    return losses


def _still_allows(key, before, now):
    if key == "required":
        return set(now) <= set(before)
    if key == "minimum":
        return now is None or (before is not None and now <= before)
    if key == "maximum":
        return now is None or (before is not None and now >= before)
    return now == before
