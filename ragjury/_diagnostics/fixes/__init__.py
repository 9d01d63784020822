"""The SQL that mends a finding. It runs as given, and leaves nothing behind if it fails."""
