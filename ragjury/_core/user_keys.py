"""Hashing the ids of an application's users, with a key that the store never sees."""

import hmac
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ragjury._errors import ServiceError
from ragjury._store.bulk import digest

KEY_VARIABLE = "RAGJURY_USER_KEY"
KEY_FILE_VARIABLE = "RAGJURY_USER_KEY_FILE"
_MIN_KEY_LENGTH = 16


@dataclass(frozen=True)
class UserKeys:
    """The keys of this process. The first hashes new records, and the others find earlier ones."""

    keys: tuple[bytes, ...] = field(repr=False)

    @property
    def ids(self) -> list[str]:
        """What stored hashes call each key. A key cannot be worked out from its id."""
        return list(map(_key_id, self.keys))

    def hash(self, text: str) -> str:
        """Hash with the current key (HMAC-SHA-256), or with none if there is none."""
        return _keyed_hash(self.keys[0], text) if self.keys else digest(text)

    def every_hash(self, texts: Iterable[str]) -> set[str]:
        """All that these texts may have been stored as: under any of the keys, or under none."""
        return {
            hashed
            for text in texts
            for hashed in (digest(text), *(_keyed_hash(key, text) for key in self.keys))
        }

    def hash_in_span(self, value: Mapping[str, object]) -> str:
        """Hash a span's attribute `user.id`, which is given with OTLP's wrapper of its type."""
        return self.hash(str(value))

    def every_hash_in_spans(self, user: str) -> set[str]:
        """All that `hash_in_span` may have given for this user."""
        values: list[dict[str, object]] = [{"stringValue": user}, {"intValue": user}]
        with suppress(ValueError):
            values.append({"doubleValue": float(user)})
        return self.every_hash(map(str, values))


def user_in_stream(run_id: int, user: str) -> str:
    """The text to hash for a user. It differs by stream, so that two cannot be joined on it."""
    return f"{run_id} {user}"


def _key_id(key: bytes) -> str:
    return hmac.digest(key, b"the id of this key", "sha256").hex()[:8]


def _keyed_hash(key: bytes, text: str) -> str:
    return f"{_key_id(key)}:{hmac.digest(key, text.encode(), 'sha256').hex()[:32]}"


def load_user_keys() -> UserKeys:
    """Read the keys from the environment and the key file. White space separates them.

    A key that is set but unusable raises a `ServiceError`, so that records wait until it is mended,
    and none is stored under the hash without a key by mistake.
    """
    keys = _checked(os.fsencode(os.environ.get(KEY_VARIABLE, "")).split(), KEY_VARIABLE)
    if name := os.environ.get(KEY_FILE_VARIABLE):
        # The name is not repeated, since someone may have put the key itself there.
        source = f"the file that {KEY_FILE_VARIABLE} names"
        try:
            in_file = Path(name).expanduser().read_bytes().split()
        except (OSError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or "no such user"
            raise ServiceError(f"Cannot read {source}: {cause}.") from None
        if not in_file:
            raise ServiceError(f"There is no key in {source}.")
        keys += _checked(in_file, source)
    return UserKeys(tuple(dict.fromkeys(keys)))


def _checked(keys: list[bytes], source: str) -> list[bytes]:
    if any(len(key) < _MIN_KEY_LENGTH for key in keys):
        raise ServiceError(
            f"A key in {source} has fewer than {_MIN_KEY_LENGTH} characters, so it could be "
            "guessed. `openssl rand -hex 32` makes a good one."
        )
    return keys
