"""Finding the runs that a function of the Python API was given, as `Run` objects or by name."""

from ragjury._api.run import Run
from ragjury._core.workspace import Address, Workspace, open_workspace
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo


def workspace_of(database: Address, *runs: Run | str | None) -> Workspace:
    """Open the workspace that holds these runs. A `Run` object brings its own."""
    workspaces = [run._workspace for run in runs if isinstance(run, Run)]
    workspace = workspaces[0] if workspaces and database is None else open_workspace(database)
    if any(other.db is not workspace.db for other in workspaces):
        raise InputError("The runs must be in one database.")
    return workspace


def look_up(workspace: Workspace, run: Run | str) -> RunInfo:
    """Look a run up afresh, by its name."""
    if not isinstance(run, Run | str):
        raise InputError(f"Expected a Run or its name, not {short_repr(run)}.")
    return workspace.run(run.name if isinstance(run, Run) else run)
