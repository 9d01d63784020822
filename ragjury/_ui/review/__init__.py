"""Parts of the pages on which people label, agree and adjudicate."""
