"""Safety reports: what a run's safety checks flagged, and replaying confirmed attacks."""
