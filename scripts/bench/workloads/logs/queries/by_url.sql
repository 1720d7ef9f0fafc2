SELECT url, count(*) AS hits, avg(latency) FROM events WHERE bytes <> 17 GROUP BY url ORDER BY hits DESC, url LIMIT 10;
