-- A lending library, with what real schemas have. Only PostgreSQL is given this file; Winnow gets its dumps.
CREATE EXTENSION "uuid-ossp";
CREATE SCHEMA tools;
CREATE EXTENSION pgcrypto SCHEMA tools;
CREATE TYPE binding AS ENUM ('paper', 'cloth', 'half-leather');
CREATE DOMAIN printed AS int CONSTRAINT after_gutenberg CHECK (VALUE > 1450);

CREATE FUNCTION tools.folded(title text) RETURNS text LANGUAGE sql IMMUTABLE STRICT RETURN lower(btrim(title));
CREATE FUNCTION fee(days int, rate numeric DEFAULT 0.5) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT greatest(days - 14, 0) * rate';

CREATE TABLE branches (id serial PRIMARY KEY, name text NOT NULL UNIQUE, keeper int);
CREATE TABLE readers (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, card uuid NOT NULL DEFAULT uuid_generate_v4(), email varchar(60),
    pin bytea DEFAULT tools.digest('0000', 'sha256'), branch int NOT NULL REFERENCES branches ON UPDATE CASCADE ON DELETE RESTRICT, touched timestamp
);
ALTER TABLE branches ADD FOREIGN KEY (keeper) REFERENCES readers DEFERRABLE INITIALLY DEFERRED;
CREATE UNIQUE INDEX ON readers (lower(email)) INCLUDE (branch) WHERE email IS NOT NULL;
CREATE TABLE books (
    id serial PRIMARY KEY, title text NOT NULL, year printed, cover binding DEFAULT 'paper', subjects text[] DEFAULT ARRAY[]::text[], words tsvector,
    sort_key text GENERATED ALWAYS AS (tools.folded(title)) STORED
);
CREATE INDEX ON books (tools.folded(title) text_pattern_ops, year DESC NULLS LAST);
CREATE INDEX ON books USING gin (subjects);
CREATE TABLE loans (
    id bigserial, lent date NOT NULL, book int NOT NULL REFERENCES books ON DELETE CASCADE, reader int, days int CHECK (days >= 0), PRIMARY KEY (lent, id)
) PARTITION BY RANGE (lent);
CREATE TABLE loans_2023 PARTITION OF loans FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE loans_2024 PARTITION OF loans FOR VALUES FROM ('2024-01-01') TO ('2025-01-01') PARTITION BY HASH (id);
CREATE TABLE loans_2024_a PARTITION OF loans_2024 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE loans_2024_b PARTITION OF loans_2024 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE loans_later PARTITION OF loans DEFAULT;
ALTER TABLE loans_2023 ADD FOREIGN KEY (reader) REFERENCES readers;
CREATE INDEX ON loans (reader);
CREATE TABLE reminders (lent date, loan bigint, FOREIGN KEY (lent, loan) REFERENCES loans MATCH FULL ON DELETE CASCADE);

INSERT INTO branches (name) VALUES ('Harbour'), ('Hill');
INSERT INTO readers (card, email, branch) SELECT uuid_generate_v5(uuid_ns_url(), i::text), 'R' || nullif(i, 7) || '@example.org', i % 2 + 1 FROM generate_series(1, 40) i;
UPDATE branches SET keeper = id + 10;
INSERT INTO books (title, year, cover, subjects, words)
SELECT title, 1900 + i, (enum_range(NULL::binding))[i % 3 + 1], ARRAY['shelf ' || i % 5, 'a "quoted", odd one'], setweight(to_tsvector('english', title), 'A')
FROM generate_series(1, 100) i, concat(E' Sailing\tthe ', (ARRAY['Rivers', 'Seas', 'Fjørds'])[i % 3 + 1], ' ', i) title;
INSERT INTO loans (lent, book, reader, days) SELECT date '2023-06-01' + i % 700, i % 100 + 1, i % 40 + 1, i % 30 FROM generate_series(1, 3000) i;
INSERT INTO reminders SELECT lent, id FROM loans WHERE days > 27;

CREATE VIEW overdue AS SELECT l.id, b.title, fee(l.days) AS owed FROM loans l JOIN books b ON b.id = l.book WHERE l.days > 14;
CREATE VIEW bound AS SELECT id, title, cover FROM books WHERE cover > 'paper' WITH CHECK OPTION;
CREATE MATERIALIZED VIEW by_cover AS SELECT b.cover, count(*) AS loans, sum(fee(l.days)) AS fees FROM loans l JOIN books b ON b.id = l.book GROUP BY b.cover;
CREATE UNIQUE INDEX ON by_cover (cover);
CREATE MATERIALIZED VIEW busiest AS SELECT cover FROM by_cover ORDER BY loans DESC, cover LIMIT 1;
CREATE MATERIALIZED VIEW unfilled AS SELECT count(*) FROM overdue WITH NO DATA;
CREATE FUNCTION on_shelf(subject text) RETURNS SETOF books LANGUAGE sql STABLE AS 'SELECT * FROM books WHERE subject = ANY (subjects)';
CREATE FUNCTION lend(what int, OUT loan bigint) LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp
BEGIN ATOMIC INSERT INTO loans (lent, book) VALUES ('2024-05-05', what) RETURNING id; END;
COMMENT ON FUNCTION lend IS 'At the desk';
COMMENT ON MATERIALIZED VIEW by_cover IS 'Refreshed at night';

GRANT SELECT (id, branch), UPDATE (email) ON readers TO clerk;
GRANT SELECT (cover) ON by_cover TO clerk WITH GRANT OPTION;
GRANT SELECT ON loans, overdue TO clerk;
REVOKE EXECUTE ON FUNCTION lend FROM PUBLIC;
GRANT EXECUTE ON FUNCTION lend TO clerk;
ALTER DEFAULT PRIVILEGES IN SCHEMA tools GRANT EXECUTE ON FUNCTIONS TO clerk;
