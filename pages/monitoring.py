"""Monitoring: how an application is doing in production, and what its users ask and report."""

from ragjury._ui.frame import shell
from ragjury._ui.operate import monitoring

with shell.open_page("monitoring") as workspace:
    monitoring.page(workspace)
