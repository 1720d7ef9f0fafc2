SELECT count(*), sum(bytes)
FROM (SELECT bytes, row_number() OVER (PARTITION BY user_id ORDER BY ts DESC) AS place FROM events WHERE bytes <> 17) AS ranked
WHERE place = 1;
