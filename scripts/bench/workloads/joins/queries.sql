-- name: or
SELECT count(*), sum(b.v) FROM a JOIN b ON a.x = b.x OR a.y = b.y
-- name: or_left
SELECT count(*), sum(b.v) FROM a LEFT JOIN b ON (a.x = b.x OR a.y = b.y) AND b.v < 500
-- name: or_with_key
SELECT count(*), sum(b.v) FROM a JOIN b ON a.k = b.k AND (a.x = b.x OR a.y = b.y)
-- name: or_exists
SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM b WHERE (a.x = b.x OR a.y = b.y) AND b.v < 500)
-- name: or_not_exists
SELECT count(*) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE (a.x = b.x OR a.y = b.y) AND b.v < 500)
-- name: or_exists_or
SELECT count(*) FROM a WHERE id < 99 OR EXISTS (SELECT 1 FROM b WHERE a.x = b.t OR a.y = b.t + 1)
-- name: or_count
SELECT sum((SELECT count(*) FROM b WHERE a.x = b.x OR a.y = b.y)) FROM a
-- name: or_null
SELECT count(*) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.n = b.x OR a.n IS NULL)
-- name: in
SELECT count(*), sum(b.v) FROM a JOIN b ON b.x IN (a.x, a.x + 1)
-- name: in_left
SELECT count(*), sum(b.v) FROM a LEFT JOIN b ON b.x + 1 IN (a.x, a.x + 1)
-- name: in_not_exists
SELECT count(*) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.t IN (a.x, a.x + 1))
-- name: as_of_max
SELECT sum((SELECT max(b.t) FROM b WHERE b.k = a.k AND b.t <= a.t)) FROM a
-- name: as_of_lateral
SELECT count(*), sum(q.v) FROM a LEFT JOIN LATERAL (SELECT v FROM b WHERE b.k = a.k AND b.t <= a.t ORDER BY b.t DESC LIMIT 1) q ON true
-- name: next_three
SELECT count(*), sum(q.v) FROM a, LATERAL (SELECT v FROM b WHERE b.k = a.k AND b.t > a.t ORDER BY b.t, b.id LIMIT 3) q
-- name: as_of_no_key
SELECT sum((SELECT v FROM b WHERE b.t <= a.t + 5 ORDER BY b.t DESC LIMIT 1)) FROM a
-- name: as_of_key
SELECT count(*), sum(b.v) FROM a JOIN b ON b.k = a.k AND b.t = (SELECT max(t) FROM b c WHERE c.k = a.k AND c.t <= a.t)
-- name: running_max
SELECT sum(m) FROM (SELECT a.id, max(b.v) m FROM a LEFT JOIN b ON b.k = a.k AND b.t <= a.t GROUP BY a.id) z
-- name: pairs
SELECT count(*) FROM a WHERE (x, y) IN ({2000 times: (# * 7919 % 200003, # * 104729 % 199999)})
-- name: not_pairs
SELECT count(*) FROM a WHERE (x, y) NOT IN ({2000 times: (# * 7919 % 200003, # * 104729 % 199999)})
-- name: pair_values
SELECT count(*) FROM a WHERE (x, y) IN (VALUES {2000 times: (# * 7919 % 200003, # * 104729 % 199999)})
-- name: exists_range
SELECT count(*) FROM a WHERE id < 99 OR EXISTS (SELECT 1 FROM b WHERE b.t BETWEEN a.t AND a.t + 2)
-- name: exists_above
SELECT count(*) FROM a WHERE id < 99 OR EXISTS (SELECT 1 FROM b WHERE b.t > a.t + 900000)
-- name: exists_later
SELECT count(*) FROM a WHERE id < 50000 AND EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.t > a.t)
-- name: not_in
SELECT count(*) FROM a WHERE n NOT IN (SELECT t FROM b WHERE b.k = a.k)
-- name: range
SELECT count(*), sum(b.v) FROM a JOIN b ON b.t BETWEEN a.t AND a.t + 20
-- name: ancestors
SELECT sum((WITH RECURSIVE r AS (SELECT a.id AS id UNION ALL SELECT parent FROM b JOIN r ON b.id = r.id) SELECT count(*) FROM r)) FROM a
-- name: count_up
SELECT sum((WITH RECURSIVE r(n) AS (SELECT a.k + a.id UNION ALL SELECT n + 1 FROM r WHERE n < a.id + 12) SELECT count(*) FROM r)) FROM a
-- name: paths
SELECT count(*), sum(z.id) FROM a, LATERAL (WITH RECURSIVE r AS (SELECT id, parent FROM b WHERE id = a.id UNION ALL SELECT b.id, b.parent FROM b JOIN r ON b.id = r.parent) SELECT * FROM r) z WHERE a.k = 3
