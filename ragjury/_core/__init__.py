"""What all features share: the workspace, settings, access, backups, jobs and the judge."""
