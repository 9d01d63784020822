-- Made-up papers, numbered from `first` to `last`.
INSERT INTO papers (title, abstract, url, publish_date, citation_count, created_at)
SELECT format('%%s for %%s, part %%s',
              CASE WHEN mod(n, 9000) = 0 THEN 'Transformers'
                   ELSE (ARRAY['Kernels', 'Boosting', 'Diffusion', 'Pruning'])[1 + mod(n, 4)] END,
              (ARRAY['speech', 'retrieval', 'images'])[1 + mod(n, 3)], n),
       format('Made-up abstract number %%s.', n),
       format('https://example.org/papers/%%s', n),
       current_date - mod(n * 7, 3000),
       mod(n * 31, 500),
       now() - (40000 - n) * interval '1 minute'
  FROM generate_series(%(first)s, %(last)s) n
