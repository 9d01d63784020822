"""`Project`: one handle for a database, its settings and its judge."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar

import ragjury
from ragjury._core.settings import settings_from
from ragjury._core.workspace import Workspace, open_workspace
from ragjury._errors import InputError
from ragjury._formatting import short_repr

if TYPE_CHECKING:
    from ragjury._api.catalogues import Mappings, Metrics
    from ragjury._api.corpus import Corpora
    from ragjury._api.datasets import Datasets
    from ragjury._api.experiments import Runs
    from ragjury._api.judges import Judges
    from ragjury._api.people import People
    from ragjury._api.review import Review
    from ragjury._api.streams import Streams
    from ragjury._api.themes import Themes

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class _OnProject(Generic[Arguments, Returned]):
    """A function of `ragjury` as a method of `Project`, which stands in for its `database`.

    The function is looked up on first use, so that a project loads only what it calls.
    """

    def __init__(self, find: Callable[[], Callable[Arguments, Returned]]) -> None:
        self._find = find

    def __get__(self, project: "Project | None", owner: type) -> Callable[Arguments, Returned]:
        function: Any = self._find()
        if project is None:
            return self._find()

        @wraps(function)
        def on_project(*arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True  # pytest then shows the line that called `assert_passes`
            return function(*arguments, **options, database=project)

        signature = inspect.signature(function)
        others = [p for p in signature.parameters.values() if p.name != "database"]
        on_project.__dict__["__signature__"] = signature.replace(parameters=others)
        return on_project


class Project:
    """A database with its settings and its judge, so that none of them need be repeated.

    It has every function of `ragjury` that takes a `database`, and every group of functions.

    Args:
        database: A URL or a SQLite file. The default is `RAGJURY_DATABASE_URL`, or else
            `.ragjury/ragjury.db` in the working folder.
        settings: A file like `ragjury.toml`, or a dict of the same shape. The default is the
            `ragjury.toml` of the working folder. They are read once, now.
        judge: The judge's model. The default is `RAGJURY_JUDGE_MODEL`. Its server and its key
            always come from the environment.
    """

    def __init__(
        self,
        database: str | os.PathLike[str] | None = None,
        *,
        settings: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        judge: str | None = None,
    ) -> None:
        if not isinstance(database, str | os.PathLike | None):
            raise InputError(f"database is a URL or a file, not a {type(database).__name__}.")
        self._workspace = with_judge(open_workspace(database, settings_from(settings)), judge)

    def __repr__(self) -> str:
        judge = self._workspace.judge_model
        return (
            f"Project({self._workspace.db.display_name!r}{f', judge={judge!r}' if judge else ''})"
        )

    agreement = _OnProject(lambda: ragjury.agreement)
    align = _OnProject(lambda: ragjury.align)
    assert_passes = _OnProject(lambda: ragjury.assert_passes)
    backup = _OnProject(lambda: ragjury.backup)
    calibrate = _OnProject(lambda: ragjury.calibrate)
    compare = _OnProject(lambda: ragjury.compare)
    diagnose = _OnProject(lambda: ragjury.diagnose)
    try_fix = _OnProject(lambda: ragjury.try_fix)
    drift = _OnProject(lambda: ragjury.drift)
    estimate = _OnProject(lambda: ragjury.estimate)
    evaluate = _OnProject(lambda: ragjury.evaluate)
    gate = _OnProject(lambda: ragjury.gate)
    generate = _OnProject(lambda: ragjury.generate)
    import_ratings = _OnProject(lambda: ragjury.import_ratings)
    list_runs = _OnProject(lambda: ragjury.list_runs)
    load_run = _OnProject(lambda: ragjury.load_run)
    preview = _OnProject(lambda: ragjury.preview)
    report = _OnProject(lambda: ragjury.report)
    restore = _OnProject(lambda: ragjury.restore)
    run = _OnProject(lambda: ragjury.run)
    setup_checks = _OnProject(lambda: ragjury.setup_checks)
    tune = _OnProject(lambda: ragjury.tune)

    @property
    def runs(self) -> "Runs":
        """The functions on several runs."""
        return type(ragjury.runs)(self)

    @property
    def corpus(self) -> "Corpora":
        """The functions on corpora."""
        return type(ragjury.corpus)(self)

    @property
    def datasets(self) -> "Datasets":
        """The functions on golden sets."""
        return type(ragjury.datasets)(self)

    @property
    def review(self) -> "Review":
        """The functions on queues and their labels."""
        return type(ragjury.review)(self)

    @property
    def streams(self) -> "Streams":
        """The functions on streams."""
        return type(ragjury.streams)(self)

    @property
    def people(self) -> "People":
        """The functions on who may sign in."""
        return type(ragjury.people)(self)

    @property
    def metrics(self) -> "Metrics":
        """The functions on the metrics that can be asked for."""
        return type(ragjury.metrics)(self)

    @property
    def mappings(self) -> "Mappings":
        """The functions on saved column mappings."""
        return type(ragjury.mappings)(self)

    @property
    def judges(self) -> "Judges":
        """The functions on judges."""
        return type(ragjury.judges)(self)

    @property
    def themes(self) -> "Themes":
        """The functions on the themes of comments."""
        return type(ragjury.themes)(self)


# A project, a database's URL, the path of a SQLite file, or `None` for the default database.
Database: TypeAlias = Project | str | os.PathLike[str] | None


class Group:
    """Functions on one kind of thing, in a project's database or else in the default one."""

    def __init__(self, database: Database = None) -> None:
        self._database = database

    @property
    def _workspace(self) -> Workspace:
        return workspace_for(self._database)

    def __repr__(self) -> str:
        names = ", ".join(name for name in vars(type(self)) if not name.startswith("_"))
        return f"<ragjury.{type(self).__name__.lower()}: {names}>"


def workspace_for(database: Database) -> Workspace:
    """Open what a `database` argument names."""
    if isinstance(database, Project):
        return database._workspace
    if not isinstance(database, str | os.PathLike | None):
        raise InputError(
            f"database is a Project, a URL or a file, not a {type(database).__name__}."
        )
    return open_workspace(database)


def with_judge(workspace: Workspace, judge: str | None) -> Workspace:
    """The workspace with this model as its judge, if one is named."""
    if judge is None:
        return workspace
    if not isinstance(judge, str):
        raise InputError(f"judge is the name of a model, not a {type(judge).__name__}.")
    if not (judge.strip() and judge.isprintable()):
        raise InputError(f"judge is the name of a model, not {short_repr(judge)}.")
    return replace(workspace, judge_model=judge.strip())
