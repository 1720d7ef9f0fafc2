-- Types and collations, which a dump must carry in the order of their dependencies.
CREATE SCHEMA kinds;
CREATE TYPE kinds."Rating" AS ENUM ('G', 'R');
ALTER TYPE kinds."Rating" ADD VALUE 'it''s PG' BEFORE 'R';
COMMENT ON TYPE kinds."Rating" IS 'who may watch';
REVOKE USAGE ON TYPE kinds."Rating" FROM PUBLIC;
CREATE COLLATION kinds.bytes (locale = 'C');
CREATE DOMAIN year AS integer DEFAULT 2000 CONSTRAINT year_check CHECK (VALUE >= 1901 AND VALUE <= 2155);
CREATE DOMAIN recent AS year NOT NULL;
ALTER DOMAIN recent ADD CONSTRAINT lately CHECK (VALUE::integer > 1990) NOT VALID;
COMMENT ON CONSTRAINT year_check ON DOMAIN year IS 'as in films';
CREATE DOMAIN code AS varchar(3) COLLATE kinds.bytes;
CREATE DOMAIN mild AS kinds."Rating" DEFAULT 'R';
CREATE TYPE place AS (name text COLLATE "C", since year);
COMMENT ON COLUMN place.name IS 'as signed';
CREATE TABLE films (
    id int PRIMARY KEY, rating kinds."Rating" DEFAULT 'G' CHECK (rating <> 'R' OR id > 1), ratings kinds."Rating"[], made recent, lang code, m mild,
    title text COLLATE kinds.bytes, shot place, words tsvector, host inet, net cidr DEFAULT '10/8', flags bit(3) DEFAULT B'101', path varbit,
    shown tstzrange, seats int4range DEFAULT '[1,9]'
);
CREATE INDEX ON films (title COLLATE "POSIX", rating);
CREATE INDEX ON films (id) WHERE rating = 'G';
INSERT INTO films VALUES (2, 'R', '{G,NULL,"it''s PG"}', 1999, 'en', 'G', 'A', '(Oslo,1950)', 'a:1 b:2B', '::1/64', '10.1/16', '010', '', '[2020-01-01,)', 'empty');
INSERT INTO films (id) VALUES (1);
CREATE VIEW adult AS SELECT id, 'R'::kinds."Rating" AS rating, made::year AS made, (shot).name, title COLLATE kinds.bytes AS title FROM films WHERE rating > 'G';
ALTER TYPE kinds."Rating" RENAME VALUE 'G' TO 'all';
