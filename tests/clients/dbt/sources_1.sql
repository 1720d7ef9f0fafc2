CREATE SCHEMA raw;
CREATE TYPE raw.status AS ENUM ('new', 'paid', 'sent');
CREATE TABLE raw.customers (id int PRIMARY KEY, name varchar(20), country text, changed timestamp);
CREATE TABLE raw.orders (
    id bigint PRIMARY KEY, customer int REFERENCES raw.customers ON DELETE CASCADE, status raw.status, amount numeric(10,2),
    tags text[], details jsonb, placed timestamptz, changed timestamp
);
INSERT INTO raw.customers SELECT i, 'customer ' || i, (ARRAY['NO', 'DE', 'CI'])[i % 3 + 1], '2024-03-01' FROM generate_series(1, 20) i;
INSERT INTO raw.orders
SELECT i, i % 20 + 1, (enum_range(NULL::raw.status))[i % 3 + 1], i * 1.25, ARRAY['t' || i % 4], jsonb_build_object('lines', i % 5),
       timestamptz '2024-03-01 00:00+00' + i * interval '9 minutes', '2024-03-01'
FROM generate_series(1, 300) i;
