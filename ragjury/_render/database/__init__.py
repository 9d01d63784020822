"""The words for what is done with a diagnosed database: its plans, and trials of its fixes."""
