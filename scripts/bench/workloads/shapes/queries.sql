-- Everyday queries on the tables of generate.py, for queries.py.
-- Where DuckDB would compare every pair of rows, it gets the query as an expert would rewrite it.

-- name: group_few
SELECT channel, status, count(*), sum(amount), avg(quantity), max(weight) FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- name: group_month
SELECT date_trunc('month', sold_at), store_id, sum(amount * (1 - coalesce(discount, 0))) FROM sales GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20;

-- name: group_millions
SELECT customer_id, product_id, count(*), sum(amount), avg(quantity) FROM sales GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- name: group_by_mean
SELECT customer_id, day, avg(amount) FROM sales GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- name: group_six_keys
SELECT customer_id, product_id, store_id, day, channel, status, count(*), sum(amount) FROM sales
GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 8 DESC, 1, 2, 3, 4 LIMIT 10;

-- name: group_having
SELECT count(*) FROM (SELECT customer_id FROM sales GROUP BY 1 HAVING avg(amount) > 600 AND count(*) > 3) AS large;

-- name: group_filters
SELECT store_id, count(*) FILTER (WHERE status = 'paid'), sum(amount) FILTER (WHERE channel = 'web'),
       sum(CASE WHEN discount > 0.2 THEN quantity ELSE 0 END) FROM sales GROUP BY 1 ORDER BY 1;

-- name: group_variation
SELECT count(*) FROM (SELECT stddev_samp(quantity) AS spread, avg(quantity) AS mean FROM sales GROUP BY customer_id) AS customers
WHERE spread / mean > 1.00001;

-- name: many_sums
SELECT {90 times: sum(quantity + #)} FROM sales;

-- name: rollup
SELECT department, category, brand, name, avg(quantity) FROM sales JOIN products ON products.id = product_id
GROUP BY ROLLUP (department, category, brand, name) ORDER BY 5, 1, 2, 3, 4 LIMIT 100;

-- name: cube
SELECT channel, status, store_id, count(*), sum(amount) FROM sales GROUP BY CUBE (channel, status, store_id) ORDER BY 4 DESC, 1, 2, 3 LIMIT 100;

-- name: median_by_group
SELECT store_id, percentile_cont(0.5) WITHIN GROUP (ORDER BY weight) FROM sales GROUP BY 1 ORDER BY 1;

-- name: median_many_groups
SELECT sum(middle) FROM (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY weight) AS middle FROM sales GROUP BY customer_id) AS customers;

-- name: three_percentiles
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY weight), percentile_cont(0.9) WITHIN GROUP (ORDER BY weight),
       percentile_cont(0.99) WITHIN GROUP (ORDER BY weight) FROM sales;

-- name: distinct_beside_sums
SELECT store_id, count(DISTINCT customer_id), sum(amount), count(*) FROM sales GROUP BY 1 ORDER BY 1;

-- name: distinct_twice
SELECT channel, count(DISTINCT customer_id), count(DISTINCT product_id), avg(weight) FROM sales GROUP BY 1 ORDER BY 1;

-- name: distinct_rows
SELECT count(*) FROM (SELECT DISTINCT product_id, store_id FROM sales) AS pairs;

-- name: ordered_strings
SELECT sum(length(path)), max(path) FROM (SELECT string_agg(size, '>' ORDER BY id) AS path FROM requests GROUP BY visitor) AS visitors;

-- name: ordered_arrays
SELECT sum(bought[1]) FROM (SELECT array_agg(product_id ORDER BY id DESC) AS bought FROM sales GROUP BY customer_id) AS customers;

-- name: correlation
SELECT store_id, corr(weight, quantity), stddev(weight), var_pop(amount) FROM sales GROUP BY 1 ORDER BY 1;

-- name: numeric_divide
SELECT sum(amount / quantity) FROM sales;

-- name: numeric_round
SELECT channel, sum(round(amount / quantity * 1.19, 4)) > 0, max(amount / quantity) FROM sales GROUP BY 1 ORDER BY 1;

-- name: numeric_roots
SELECT sum(sqrt(amount)), sum(ln(amount)) FROM sales WHERE id < 1000000;

-- name: numeric_powers
SELECT sum(power(amount, 1.5)), sum(exp(amount / 1000)), sum(log(amount)) FROM sales WHERE id < 1000000;

-- name: window_latest
SELECT sum(amount) FROM (SELECT amount, row_number() OVER (PARTITION BY customer_id ORDER BY id DESC) AS place FROM sales) AS ranked WHERE place = 1;

-- name: window_rank
SELECT sum(place) FROM (SELECT rank() OVER (PARTITION BY store_id ORDER BY amount DESC) AS place FROM sales) AS ranked;

-- name: window_running
SELECT max(total) FROM (SELECT sum(cost) OVER (PARTITION BY sensor ORDER BY taken_at) AS total FROM readings) AS running;

-- name: window_lag
SELECT count(*) FROM (SELECT made_at - lag(made_at) OVER (PARTITION BY visitor ORDER BY made_at) AS gap FROM requests) AS gaps
WHERE gap > interval '30 minutes';

-- name: window_share
SELECT max(share) FROM (SELECT cost / sum(cost) OVER (PARTITION BY sensor) AS share FROM readings) AS shares;

-- name: window_moving_mean
SELECT sum(mean) FROM (SELECT avg(cost) OVER (PARTITION BY sensor ORDER BY taken_at ROWS 999 PRECEDING) AS mean FROM readings) AS moving;

-- name: window_moving_stddev
SELECT sum(spread) FROM (SELECT stddev(value) OVER (PARTITION BY sensor ORDER BY taken_at ROWS 999 PRECEDING) AS spread FROM readings) AS moving;

-- name: window_exact_stddev
SELECT sum(spread) FROM (SELECT stddev(level) OVER (PARTITION BY sensor ORDER BY taken_at ROWS 999 PRECEDING) AS spread FROM readings) AS moving;

-- name: window_moving_max
SELECT sum(peak) FROM (SELECT max(level) OVER (PARTITION BY sensor ORDER BY taken_at ROWS 999 PRECEDING) AS peak FROM readings) AS moving;

-- name: window_range
SELECT sum(mean), max(seen) FROM (SELECT avg(value) OVER hour AS mean, count(*) OVER hour AS seen FROM readings
    WINDOW hour AS (PARTITION BY sensor ORDER BY taken_at RANGE interval '1 hour' PRECEDING)) AS moving;

-- name: window_range_whole
SELECT max(total) FROM (SELECT sum(level) OVER (ORDER BY cost RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING) AS total FROM readings) AS near;

-- name: window_array
SELECT sum(recent[1]) FROM (SELECT array_agg(level) OVER (PARTITION BY sensor ORDER BY taken_at ROWS 9 PRECEDING) AS recent FROM readings) AS moving;

-- name: sort_deep
SELECT id FROM sales ORDER BY amount, weight OFFSET 4000000 LIMIT 5;

-- name: join_star
SELECT country, department, sum(amount) FROM sales JOIN customers ON customers.id = customer_id JOIN products ON products.id = product_id
WHERE day >= date '2024-01-01' GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 20;

-- name: join_self
SELECT count(*), sum(a.amount - b.amount) FROM sales a JOIN sales b ON b.id = a.id + 1 AND b.store_id <> a.store_id;

-- name: join_anti
SELECT count(*) FROM customers WHERE NOT EXISTS (SELECT 1 FROM sales WHERE customer_id = customers.id AND status = 'returned');

-- name: join_above_mean
SELECT count(*) FROM sales s WHERE amount > (SELECT 1.2 * avg(amount) FROM sales WHERE product_id = s.product_id);

-- name: join_or
SELECT count(*) FROM trades a JOIN quotes b ON a.x = b.x OR a.y = b.y;
-- duckdb
SELECT (SELECT count(*) FROM trades a JOIN quotes b ON a.x = b.x) + (SELECT count(*) FROM trades a JOIN quotes b ON a.y = b.y AND a.x <> b.x);

-- name: join_in
SELECT count(*) FROM trades a JOIN quotes b ON b.x IN (a.x, a.x + 1);
-- duckdb
SELECT count(*) FROM (SELECT x FROM trades UNION ALL SELECT x + 1 FROM trades) AS a JOIN quotes b ON b.x = a.x;

-- name: asof_max
SELECT sum((SELECT max(tick) FROM quotes q WHERE q.symbol = t.symbol AND q.tick <= t.tick)) FROM trades t;
-- duckdb
SELECT sum(q.tick) FROM trades t ASOF JOIN quotes q ON q.symbol = t.symbol AND q.tick <= t.tick;

-- name: asof_lateral
SELECT sum(q.x) FROM trades t, LATERAL (SELECT x FROM quotes WHERE symbol = t.symbol AND tick <= t.tick ORDER BY tick DESC LIMIT 1) AS q;
-- duckdb
SELECT sum(q.x) FROM trades t ASOF JOIN quotes q ON q.symbol = t.symbol AND q.tick <= t.tick;

-- name: pair_list
SELECT count(*) FROM sales WHERE (store_id, product_id) IN ({2000 times: (# % 200, # * 7)});
-- duckdb
SELECT count(*) FROM sales WHERE (store_id, product_id) IN (SELECT * FROM (VALUES {2000 times: (# % 200, # * 7)}));

-- name: recursion
WITH RECURSIVE chain AS (SELECT id, 0 AS depth FROM customers WHERE referrer_id IS NULL
    UNION ALL SELECT c.id, depth + 1 FROM customers c JOIN chain ON c.referrer_id = chain.id)
SELECT depth, count(*) FROM chain GROUP BY 1 ORDER BY 1;

-- name: recursion_by_row
SELECT sum((WITH RECURSIVE halves (n) AS (SELECT x UNION ALL SELECT n / 2 FROM halves WHERE n > 1) SELECT count(*) FROM halves))
FROM trades WHERE id < 20000;

-- name: shared_cte
WITH yearly AS (SELECT customer_id, extract(year FROM day) AS year, sum(amount) / 2 AS half FROM sales GROUP BY 1, 2)
SELECT count(*) FROM yearly a JOIN yearly b USING (customer_id) WHERE a.year = 2023 AND b.year = 2024 AND b.half > a.half;

-- name: regexp_replace
SELECT regexp_replace(url, '^https://([^/]+)/.*$', '\1'), count(*) FROM requests GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: regexp_replace_all
SELECT sum(length(regexp_replace(url, '[0-9]+', 'N', 'g'))) FROM requests;

-- name: regexp_few_values
SELECT regexp_replace(agent, '.*\((\w+);.*', '\1'), count(*) FROM requests GROUP BY 1 ORDER BY 1;

-- name: regexp_match
SELECT count(*) FROM requests WHERE url ~ '/[a-f][a-z]+/[0-9]*77';
-- duckdb
SELECT count(*) FROM requests WHERE regexp_matches(url, '/[a-f][a-z]+/[0-9]*77');

-- name: to_char
SELECT to_char(sold_at, 'YYYY-MM-DD HH24'), count(*) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- duckdb
SELECT strftime(sold_at, '%Y-%m-%d %H'), count(*) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: split_tags
SELECT tag, count(*) FROM (SELECT unnest(string_to_array(tags, ',')) AS tag FROM requests) AS tagged GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: cast_through_text
SELECT sum(customer_id::text::integer), sum(amount::text::numeric(18, 2)), max(day::text::date) FROM sales;

-- name: cast_from_text
SELECT sum(size::integer), avg(size::float8), max(made_at::text::timestamp) FROM requests;

-- name: string_parts
SELECT upper(split_part(url, '/', 4)), count(*), max(substr(url, 9, 6) || '-' || visitor) FROM requests GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: string_search
SELECT count(*) FROM requests WHERE url ILIKE '%DUNMI%' OR position('77' IN replace(url, '/', '')) > 0;

-- name: write_table
-- before
DROP TABLE IF EXISTS copied;
-- timed
CREATE TABLE copied AS SELECT * FROM sales WHERE id < 1000000;
-- answer
SELECT count(*), sum(amount) FROM copied;

-- name: write_update
-- before
DROP TABLE IF EXISTS copied; CREATE TABLE copied AS SELECT id, store_id, amount FROM sales WHERE id < 1000000;
-- timed
UPDATE copied SET amount = amount + 1 WHERE store_id < 20;
-- answer
SELECT count(*), sum(amount) FROM copied;

-- name: write_delete
-- before
DROP TABLE IF EXISTS copied; CREATE TABLE copied AS SELECT id, store_id, amount FROM sales WHERE id < 1000000;
-- timed
DELETE FROM copied WHERE store_id < 20;
-- answer
SELECT count(*), sum(amount) FROM copied;

-- name: write_upsert
-- before
DROP TABLE IF EXISTS copied; CREATE TABLE copied (id bigint PRIMARY KEY, amount numeric(18, 2));
INSERT INTO copied SELECT id, amount FROM sales WHERE id < 400000;
-- timed
INSERT INTO copied SELECT id, amount + 1 FROM sales WHERE id BETWEEN 300000 AND 500000 ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
-- answer
SELECT count(*), sum(amount) FROM copied;
