SELECT user_id, url, count(*) AS hits FROM events WHERE bytes <> 17 GROUP BY user_id, url ORDER BY hits DESC, user_id, url LIMIT 10;
