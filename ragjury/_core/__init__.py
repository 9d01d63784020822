"""What all features share, in these modules:

- `workspace`: a database, the settings and who is acting. It checks roles.
- `settings`: the contents of `ragjury.toml`.
- `access`: invitations and sign-in.
- `backups`: backing up and restoring the store.
- `jobs`: queueing, accepting and cancelling jobs, and starting a worker.
- `job_lease`: working on a job, with its lease, heartbeats, progress and ending.
- `judge_session`: estimating and doing work with the judge, within a budget.
- `judge_cache`: the cache of the judge's replies.
- `embeddings`: vectors for texts.
"""
