SELECT id, latency, url FROM events WHERE bytes <> 17 ORDER BY latency DESC, id LIMIT 10;
