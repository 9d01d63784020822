"""The wording of results: a module of sentences and tables per feature, and the HTML templates."""
