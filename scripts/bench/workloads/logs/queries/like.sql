SELECT count(*) FROM events WHERE message LIKE '%17 up%';
