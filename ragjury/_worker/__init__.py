"""The background process that carries out queued jobs and scores streams."""
