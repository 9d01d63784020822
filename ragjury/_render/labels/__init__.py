"""The words for what is made of labels: verdicts, reuse, blends, comments and checks."""
