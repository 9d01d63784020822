"""Compare: whether one run is better than another, and on which cases."""

from ragjury._ui import comparing, shell

with shell.open_page("compare") as workspace:
    comparing.page(workspace, shell.linked_run(workspace))
