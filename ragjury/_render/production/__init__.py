"""The wording of what is done to an application's records."""
