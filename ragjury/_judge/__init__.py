"""Calling the judge and the embedding and moderation models. Nothing here touches the database.

A request passes down through these modules:

    client      builds the prompt, shares equal requests, uses the cache, and repairs a bad reply
    retries     retries failures, finds the server's `capabilities`, and asks the `usage_tracker`
    transport   makes one HTTP call, and classifies its failure

`task_pool` runs many cases at once, and `dry_run` estimates their cost, at the `prices`, without
any call. `cut_prompts` notices a server that did not read all of a prompt.
"""
