/** Tables with skew, partitions and documents, and one whose order does not suit its queries. */
export const sampleData = (rows: number) => `
  SELECT setseed(0.5);
  CREATE TABLE trades (id bigint, ts timestamptz, venue text, ticker text, price numeric(10,2), shares int)
    PARTITION BY LIST (venue) WITH (sort_by = 'ts');
  INSERT INTO trades
  SELECT id, date_trunc('second', timestamptz '2025-01-01' + id * (interval '90 days' / ${rows})),
    (ARRAY['XNYS', 'XNAS', 'XLON', 'XTKS'])[1 + rank % 4], 'T' || rank,
    20 + rank % 4 * 22 + (25 + 9 * sin(id * (5.0 + rank % 4) / ${rows})) * (random() + random() + random()), 1 / (0.0001 + random())
  FROM (SELECT id, floor(20000 ^ (random() ^ 1.5))::int AS rank FROM generate_series(1, ${rows}) id) drawn;
  CREATE TABLE companies AS
  SELECT 'T' || rank AS ticker, CASE WHEN rank <= 20 THEN 'giant' ELSE 'small' END AS size FROM generate_series(1, 20000) rank;
  CREATE TABLE events (region text, doc jsonb) PARTITION BY LIST (region);
  INSERT INTO events
  SELECT (ARRAY['east', 'west', 'north'])[1 + id % 3], jsonb_build_object('id', id, 'ms', floor(40 + (1 + id % 3) * 90 * random() * random()),
    'actor', jsonb_build_object('country', (ARRAY['US', 'IN', 'BR', 'DE', 'JP', 'NG', 'NZ'])[floor(8 ^ (random() ^ 2))]),
    'tags', ARRAY['tag' || floor(50 ^ random())])
  FROM generate_series(1, 9000) id;
  CREATE TABLE visits (id int, tenant int, ms int) WITH (page_rows = 1024);
  INSERT INTO visits SELECT id, floor(random() * 500), random() * 900 FROM generate_series(1, 300000) id;
  CREATE VIEW daily_volume AS SELECT ts::date AS day, venue, sum(shares) AS shares FROM trades GROUP BY 1, 2`;

/** Queries from which the advisor learns to sort visits. */
export const scatteredLookups = Array.from({ length: 30 }, (_, i) => `SELECT avg(ms) FROM visits WHERE tenant = ${i * 7}`).join(
  ";",
);
