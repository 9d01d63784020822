-- A crawl that ran twice, and abstracts that failed to parse.
INSERT INTO papers (title, abstract, url, publish_date, citation_count, created_at)
SELECT title, abstract, url, publish_date, citation_count, created_at FROM papers WHERE paper_id <= 300;
UPDATE papers SET abstract = '' WHERE mod(paper_id, 1500) = 0;

-- Chunks, also of the second copies, so that those cannot simply be deleted.
CREATE TABLE chunks (
    chunk_id bigserial PRIMARY KEY,
    paper_id integer NOT NULL REFERENCES papers,
    body text NOT NULL
);
CREATE INDEX ON chunks (paper_id);
-- Reloads have used up many ids.
SELECT setval('chunks_chunk_id_seq', 1750000000);
INSERT INTO chunks (paper_id, body)
SELECT paper_id, format('Made-up chunk of paper %s.', paper_id) FROM papers WHERE paper_id > 8000;

-- An integer that refers to a bigserial key: it overflows long before the key does. It has no index.
CREATE TABLE citations (
    citation_id serial PRIMARY KEY,
    chunk_id integer NOT NULL REFERENCES chunks,
    answer text NOT NULL
);
INSERT INTO citations (chunk_id, answer)
SELECT chunk_id, format('Made-up answer %s.', paper_id) FROM chunks WHERE mod(chunk_id, 20) = 0;

-- A log with no key.
CREATE TABLE crawls AS SELECT n AS crawl_id, current_date - n AS day FROM generate_series(1, 30) n;
