"""Small parts that many pages use: routes, markup, forms, charts and job progress."""
