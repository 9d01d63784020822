"""Packed copies of a large run's or stream's rows, by blocks of output ids, which load as arrays.

The rows remain the truth, and a block that is missing is read from them. Whoever adds, changes or
deletes anything of a stream's record must call `storage.forget` in the same transaction, after
`runs.touch`. Erasing must too, since a block holds hashes of the records' users and questions. The
worker packs the block again. Adding a score is the exception: only complete scores are packed.
"""
