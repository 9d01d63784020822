"""Parts of the pages for operating a system: monitoring, safety, the database and people."""
