-- The constructs of Grafana's query builder and panels.
SELECT current_setting('server_version_num')::int / 10000;
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';
SELECT CASE WHEN quote_ident(table_schema) IN (
        SELECT CASE WHEN trim(path[i]) = '"$user"' THEN user ELSE trim(path[i]) END
        FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1), array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i,
            string_to_array(current_setting('search_path'), ',') path)
    THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog', 'winnow') ORDER BY 1;
SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
WHERE CASE WHEN array_length(parse_ident('sales.orders'), 1) = 2
    THEN quote_ident(table_schema) = (parse_ident('sales.orders'))[1] AND quote_ident(table_name) = (parse_ident('sales.orders'))[2] ELSE false END
ORDER BY ordinal_position;
SELECT floor(extract(epoch from joined) / 86400) * 86400 AS "time", country AS metric, avg(credit) FROM customers
WHERE joined BETWEEN '2024-01-02T00:00:00Z' AND '2024-01-03T23:59:59.999Z' GROUP BY 1, 2 ORDER BY 1, 2;
SELECT date_bin('36 hours', joined, '2024-01-01'), to_char(max(joined), 'Dy HH24:MI') FROM customers GROUP BY 1 ORDER BY 1 LIMIT 3;
