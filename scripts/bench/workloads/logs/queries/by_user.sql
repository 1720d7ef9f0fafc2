SELECT user_id, count(*) AS hits FROM events WHERE bytes <> 17 GROUP BY user_id ORDER BY hits DESC, user_id LIMIT 10;
