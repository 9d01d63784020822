"""The settings, from `ragjury.toml` in the working folder. Secrets belong in the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ragjury._judge.options import JudgeOptions, Price
from ragjury._records.metric import MAX_PRIMARY_METRICS
from ragjury._targets.settings import TargetSettings


@dataclass(frozen=True)
class DatabaseSettings:
    """A PostgreSQL database to diagnose, from a `[databases.NAME]` table.

    A URL may be written as `$NAME`, for the environment variable that holds it.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    url: str = field(repr=False)
    # A file of the checks to make on this database.
    checks: Path | None = None
    # Another server for drills to restore into.
    scratch_url: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Settings:
    """The contents of `ragjury.toml`. The names of the fields are its keys."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    # Folders of the user's own evaluators.
    evaluator_folders: tuple[Path, ...] = ()
    # Each evaluator's settings, by family.
    evaluators: dict[str, dict[str, Any]] = field(default_factory=dict)
    # A file of acceptance criteria to use instead of the default ones.
    criteria: Path | None = None
    # Whether the dashboard asks everyone to sign in.
    sign_in: bool = False
    # Whether to accept an OIDC provider's e-mail addresses if it does not say it verified them.
    trust_oidc_email: bool = False
    judge: JudgeOptions = field(default_factory=JudgeOptions)
    # Prices by model. They add to and override those of the library `genai-prices`.
    prices: dict[str, Price] = field(default_factory=dict)
    # PostgreSQL databases to diagnose, by name.
    databases: dict[str, DatabaseSettings] = field(default_factory=dict)
    # The targets of live runs, by name.
    targets: dict[str, TargetSettings] = field(default_factory=dict)
    # The address of a Dask scheduler, to use for all scoring.
    scheduler: str | None = None
    # The primary metrics of runs whose dataset names none.
    primary: tuple[str, ...] = ()
    # The most processes that a large run starts by itself. The default is the number of cores.
    max_workers: int | None = None

    def __post_init__(self) -> None:
        if len(self.primary) > MAX_PRIMARY_METRICS:
            raise ValueError(f"primary may name at most {MAX_PRIMARY_METRICS} metrics")
        if self.max_workers is not None and self.max_workers < 1:
            raise ValueError("max_workers must be at least 1")


def settings_from(source: str | os.PathLike[str] | Mapping[str, Any] | None) -> Settings:
    """Read the settings from a file or a dict, or else from the working folder.

    The folders and files that a file names are taken from where it lies.
    """
    if source is None:
        return load_settings()
    from ragjury._readers.documents import read_document, validated

    if not isinstance(source, str | os.PathLike):
        return validated(source, Settings, "The settings")
    path = Path(source).expanduser().absolute()
    settings = read_document(path, Settings)

    def beside(name: Path) -> Path:
        return path.parent / name.expanduser()

    return replace(
        settings,
        evaluator_folders=tuple(map(beside, settings.evaluator_folders)),
        criteria=settings.criteria and beside(settings.criteria),
        databases={
            name: replace(database, checks=database.checks and beside(database.checks))
            for name, database in settings.databases.items()
        },
    )


def load_settings() -> Settings:
    """Read `ragjury.toml` from the working folder, or return the defaults if there is none."""
    path = Path("ragjury.toml")
    if not path.exists():
        return Settings()
    from ragjury._readers.documents import read_document

    return read_document(path, Settings)
