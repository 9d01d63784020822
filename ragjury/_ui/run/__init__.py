"""Parts of the pages that create, score and tune runs."""
