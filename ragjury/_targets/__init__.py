"""Live systems: calling a function or an HTTP endpoint, and reading what it gives back."""
