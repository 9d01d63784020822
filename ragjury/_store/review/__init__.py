"""The tables of human review: reviewers, queues, slots and labels."""
