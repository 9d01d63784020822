"""People: invitations and roles."""

from ragjury._core import access
from ragjury._render.people import describe_access
from ragjury._ui.frame import shell
from ragjury._ui.operate import people
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("people") as workspace:
    heading(
        "Who may sign in",
        "A viewer reads results, and a reviewer only annotates. An editor does both and writes "
        "golden cases, and an admin also manages.",
    )
    people.invite_form(workspace)
    everyone = access.list_people(workspace)
    show("access/people", people=everyone, describe_access=describe_access)
    people.revoke_form(workspace, everyone)
