"""The wording of golden data: corpora, datasets, and the ways in which their cases are made."""
