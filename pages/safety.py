"""Safety: what was flagged, and which emergencies and out-of-scope cases were missed."""

from ragjury._ui.frame import shell
from ragjury._ui.operate import safety

with shell.open_page("safety") as workspace:
    safety.page(workspace, safety.usual_run(workspace))
