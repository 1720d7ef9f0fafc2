-- What Superset asks besides SQLAlchemy's reflection.
SELECT datname FROM pg_database WHERE datistemplate = false AND datname = current_database();
SELECT state, usename, datname, application_name, backend_type, query LIKE 'SELECT state%' FROM pg_stat_activity WHERE pid = pg_backend_pid();
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = '-1';
SELECT DATE_TRUNC('hour', joined) + INTERVAL '15 minutes' * FLOOR(EXTRACT(MINUTE FROM joined) / 15) AS __timestamp, count(*) AS count
FROM public.customers WHERE joined >= TO_TIMESTAMP('2024-01-10 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US') AND joined::date < TO_DATE('2024-01-11', 'YYYY-MM-DD')
GROUP BY 1 ORDER BY count DESC, 1 LIMIT 10000;
SELECT timestamp 'epoch' + id * interval '1 second' FROM customers ORDER BY 1 LIMIT 1;
