SELECT date_trunc('hour', ts), level, count(*), sum(bytes) FROM events WHERE bytes <> 17 GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;
