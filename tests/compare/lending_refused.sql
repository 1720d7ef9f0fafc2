-- What Winnow refuses of the lending library.
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched = now(); RETURN NEW; END';
CREATE TRIGGER touching BEFORE UPDATE ON readers FOR EACH ROW EXECUTE FUNCTION touch();
CREATE AGGREGATE longest(text) (SFUNC = text_larger, STYPE = text);
CREATE VIEW last_titles AS SELECT cover, longest(title) FROM books GROUP BY cover;
CREATE INDEX ON books USING gist (words);
