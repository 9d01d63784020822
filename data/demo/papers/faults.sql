-- A crawl that ran twice, abstracts that failed to parse, and mistyped years.
INSERT INTO papers (title, abstract, url, publish_date, citation_count)
SELECT title, abstract, url, publish_date, citation_count FROM papers WHERE paper_id <= 1200;
UPDATE papers SET abstract = '' WHERE mod(paper_id, 1500) = 0;
UPDATE papers SET publish_date = publish_date + interval '100 years' WHERE mod(paper_id, 20000) = 7;

-- Two migrations that added the same index.
CREATE INDEX papers_publish_date_idx ON papers (publish_date);

-- Chunks of papers that have gone.
CREATE TABLE chunks (chunk_id serial PRIMARY KEY, paper_id integer NOT NULL, body text NOT NULL);
INSERT INTO chunks (paper_id, body)
SELECT CASE WHEN mod(n, 2500) = 0 THEN 900000 + n ELSE n END, format('Made-up chunk %s.', n)
  FROM generate_series(1, 20000) n;

-- Every chunk rewritten, with autovacuum off; and ids that reloads have used up.
UPDATE chunks SET body = body || ' Embedded again.';
SELECT setval('chunks_chunk_id_seq', 1750000000);

-- A foreign key that came too late, and has no index.
ALTER TABLE chunks ADD FOREIGN KEY (paper_id) REFERENCES papers NOT VALID;
