"""Creating runs from files and from live systems, rescoring them and deleting them."""
