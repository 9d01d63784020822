-- A vector store with the tables that langchain-postgres makes. The embeddings are random.
CREATE EXTENSION vector;
CREATE TABLE langchain_pg_collection (uuid uuid PRIMARY KEY, name varchar NOT NULL UNIQUE, cmetadata json);
CREATE TABLE langchain_pg_embedding (
    id varchar PRIMARY KEY,
    collection_id uuid REFERENCES langchain_pg_collection ON DELETE CASCADE,
    embedding vector(32),
    document varchar,
    cmetadata jsonb
);
CREATE INDEX ix_cmetadata_gin ON langchain_pg_embedding USING gin (cmetadata jsonb_path_ops);
CREATE INDEX ON langchain_pg_embedding (collection_id);
INSERT INTO langchain_pg_collection VALUES (md5('papers')::uuid, 'papers', NULL);

-- The assistant's passages, less one paper's that was never loaded, among made-up ones.
SELECT setseed(0.25);
INSERT INTO langchain_pg_embedding
SELECT id, md5('papers')::uuid,
       (SELECT array_agg(random() - 0.5) FROM generate_series(1, 32) WHERE id IS NOT NULL)::vector,
       text,
       jsonb_build_object('topic', (ARRAY['speech', 'retrieval', 'images', 'agents', 'theory',
                                          'safety', 'robots', 'graphs'])[1 + mod(row_number() OVER (), 8)])
  FROM (SELECT id, text FROM json_to_recordset(%(passages)s) AS passage (id text, text text)
         WHERE NOT starts_with(id, 'transformer-')
         UNION ALL
        -- The last forty repeat the text of the first forty.
        SELECT 'made-up-' || n, format('Made-up passage %%s.', mod(n, 2960)) FROM generate_series(1, 3000) n
       ) passages;

-- Some calls of the embedding model failed.
UPDATE langchain_pg_embedding SET embedding = NULL WHERE id ~ '^made-up-[0-9]*(250|750)$';

-- The index is a sparse one, and for the L2 distance, while searches go by the cosine.
CREATE INDEX ON langchain_pg_embedding USING hnsw (embedding vector_l2_ops) WITH (m = 6, ef_construction = 16);
