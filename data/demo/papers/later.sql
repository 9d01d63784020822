-- What happens between the two diagnoses. The crawl runs twice again.
INSERT INTO papers (title, abstract, url, publish_date, citation_count)
SELECT title, abstract, url, publish_date, citation_count FROM papers WHERE paper_id BETWEEN 301 AND 1200;
UPDATE papers SET abstract = '' WHERE mod(paper_id, 1500) = 0;

-- A migration adds an index that is there already, and gives the log a key.
CREATE INDEX papers_publish_date_idx ON papers (publish_date);
ALTER TABLE crawls ADD PRIMARY KEY (crawl_id);

-- Every chunk is rewritten, with autovacuum off.
UPDATE chunks SET body = body || ' Embedded again.';
