SELECT tenant, count(DISTINCT user_id) AS users, count(*) FROM events WHERE bytes <> 17 GROUP BY tenant ORDER BY users DESC, tenant LIMIT 10;
