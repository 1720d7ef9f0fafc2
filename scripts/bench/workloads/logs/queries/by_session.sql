SELECT session, count(*) AS hits, max(bytes) FROM events WHERE bytes <> 17 GROUP BY session ORDER BY hits DESC, session LIMIT 10;
