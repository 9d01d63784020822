"""The checks on a store of chunks and their embeddings, in pgvector."""
