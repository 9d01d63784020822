"""Looking after the store as a whole: whose turn it is to write, copies, and clearing away."""
