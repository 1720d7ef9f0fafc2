SELECT count(DISTINCT user_id) FROM events WHERE bytes <> 17;
