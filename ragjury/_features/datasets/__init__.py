"""Golden sets: their versions, and the draft in which people edit them."""
