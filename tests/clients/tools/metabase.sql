-- The constructs of Metabase's sync and questions.
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
SHOW timezone;
SELECT n.nspname, c.relname, CASE c.relkind WHEN 'r' THEN 'TABLE' WHEN 'p' THEN 'PARTITIONED TABLE' WHEN 'v' THEN 'VIEW' ELSE NULL END AS type,
    d.description, nullif(s.n_live_tup, 0) IS NULL OR s.n_live_tup > 0 AS counted
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON c.relnamespace = n.oid
LEFT JOIN pg_catalog.pg_description d ON c.oid = d.objoid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
LEFT JOIN pg_stat_user_tables s ON n.nspname = s.schemaname AND c.relname = s.relname
WHERE n.nspname !~ '^(pg_|information_schema|winnow)' AND c.relkind IN ('r', 'p', 'v', 'f', 'm') ORDER BY 3, 1, 2;

WITH named AS (
    SELECT schemaname, tablename AS name FROM pg_catalog.pg_tables UNION SELECT schemaname, viewname FROM pg_catalog.pg_views
    UNION SELECT schemaname, matviewname FROM pg_catalog.pg_matviews)
SELECT NULL AS role, schemaname AS schema, name AS table,
    pg_catalog.has_any_column_privilege(current_user, '"' || replace(schemaname, '"', '""') || '"."' || replace(name, '"', '""') || '"', 'select') AS select,
    pg_catalog.has_table_privilege(current_user, format('%I.%I', schemaname, name), 'delete') AS delete
FROM named WHERE schemaname !~ '^pg_' AND schemaname NOT IN ('information_schema', 'winnow')
    AND pg_catalog.has_schema_privilege(current_user, schemaname, 'usage') ORDER BY 2, 3;

SELECT c.table_name, c.column_name, c.udt_name, c.ordinal_position - 1 AS position, k.column_name IS NOT NULL AS "pk?",
    col_description(CAST(CAST(format('%I.%I', CAST(c.table_schema AS text), CAST(c.table_name AS text)) AS regclass) AS oid), c.ordinal_position) AS comment,
    (column_default IS NULL OR lower(column_default) = 'null') AND is_nullable = 'NO' AND NOT (column_default LIKE '%nextval(%' OR is_identity <> 'NO') AS required
FROM information_schema.columns c LEFT JOIN (
    SELECT t.table_schema, t.table_name, u.column_name FROM information_schema.table_constraints t
    JOIN information_schema.key_column_usage u USING (constraint_name, table_schema, table_name) WHERE constraint_type = 'PRIMARY KEY'
) k USING (table_schema, table_name, column_name)
WHERE c.table_schema IN ('public', 'sales') ORDER BY c.table_schema, 1, 4;

SELECT a.attrelid::regclass, a.attname, b.attrelid::regclass, b.attname FROM pg_constraint c
JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey) JOIN pg_attribute b ON b.attrelid = c.confrelid AND b.attnum = ANY (c.confkey)
WHERE c.contype = 'f'::char;
SELECT x.relname, pg_catalog.pg_get_indexdef(x.oid, (x.keys).n, false) FROM (
    SELECT c.oid, c.relname, information_schema._pg_expandarray(i.indkey) AS keys FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE c.relnamespace = 'sales'::regnamespace AND pg_catalog.pg_get_expr(i.indpred, i.indrelid) IS NULL) x WHERE (x.keys).n = 1 ORDER BY 1;
SELECT nspname, typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum);

SELECT TRUE AS "_" FROM "public"."customers" WHERE 1 <> 1 LIMIT 0;
SELECT count(*) FROM sales.orders TABLESAMPLE SYSTEM (100);
SELECT CAST(date_trunc('week', CAST(placed AS timestamp) + INTERVAL '1 day') AS date) + INTERVAL '-1 day' AS week, count(*),
    percentile_cont(0.9) WITHIN GROUP (ORDER BY quantity), round(stddev_pop(price), 6), sum(count(*)) OVER (ORDER BY min(placed) ROWS UNBOUNDED PRECEDING)
FROM sales.orders GROUP BY 1 ORDER BY 1 LIMIT 3;
SELECT CAST(extract(quarter FROM joined) AS integer), extract(month FROM age(date_trunc('day', joined), '2023-03-04')), timezone('Europe/Oslo', joined),
    to_timestamp(id * 1e8), split_part(name, ' ', 2), substring(name FROM '[0-9]+'), floor((credit - 10.0) / 25.0) * 25.0, CAST(credit AS float) / nullif(id, 0)
FROM customers WHERE lower(name) LIKE '%r 4%' ESCAPE '\' AND joined < now() + make_interval(days => -30) ORDER BY id LIMIT 3;
