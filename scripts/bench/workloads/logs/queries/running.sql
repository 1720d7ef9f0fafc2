SELECT max(total)
FROM (SELECT sum(bytes) OVER (PARTITION BY tenant ORDER BY ts) AS total FROM events WHERE bytes <> 17) AS summed;
