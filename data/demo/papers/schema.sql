CREATE TABLE papers (
    paper_id serial PRIMARY KEY,
    title text NOT NULL,
    abstract text,
    url text,
    publish_date date,
    citation_count integer,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX papers_by_date ON papers (publish_date);

CREATE TABLE glossary (
    term_id serial PRIMARY KEY,
    term text NOT NULL UNIQUE,
    definition text NOT NULL
);
INSERT INTO glossary (term, definition)
VALUES ('attention', 'A weighted sum of values, with weights from how well keys match a query.'),
       ('dropout', 'Switching off random units while a network trains.');
