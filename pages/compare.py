"""Compare: whether one run is better than another, and on which cases."""

from ragjury._ui.frame import shell
from ragjury._ui.results import compare

with shell.open_page("compare") as workspace:
    compare.page(workspace, shell.linked_run(workspace))
