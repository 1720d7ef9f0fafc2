ALTER TABLE raw.customers ALTER name TYPE varchar(60);
UPDATE raw.customers SET name = name || ', whose name has grown too long', changed = '2024-03-05' WHERE id % 4 = 0;
DELETE FROM raw.customers WHERE id = 7;
INSERT INTO raw.customers VALUES (21, 'newcomer', 'NO', '2024-03-05');
UPDATE raw.orders SET status = 'sent', amount = amount + 1, changed = '2024-03-05' WHERE id % 10 = 0;
INSERT INTO raw.orders
SELECT i, 21, 'new', i, '{}', '{"lines": 9}', timestamptz '2024-03-01 00:00+00' + i * interval '9 minutes', '2024-03-05' FROM generate_series(301, 400) i;
