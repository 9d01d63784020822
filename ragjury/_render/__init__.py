"""Everything that a person reads: sentences, terminal tables and HTML templates."""
