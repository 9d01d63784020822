"""The way to the Queues page, from a page that needs a queue."""

from ragjury._core.workspace import Workspace
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import show


def link_to_queues(workspace: Workspace) -> None:
    """Show a link to Queues, if the actor may open it. An admin also gets one to its form."""
    links = {}
    if workspace.actor.may("manage"):
        links["Create a queue"] = routes.link("queues", new=1)
    if workspace.actor.may(routes.PAGES["queues"].right):
        links["Open Queues"] = routes.link("queues")
        show("widgets/onward", links=links)
