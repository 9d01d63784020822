"""Human review: rubrics, queues, labels, adjudication and agreement."""
