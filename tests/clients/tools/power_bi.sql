-- The constructs with which Npgsql loads types, and Power BI and Excel list tables.
SELECT n.nspname, t.typname, t.oid, t.typbasetype, p.proname,
    CASE WHEN p.proname = 'array_recv' THEN 'a' ELSE t.typtype END AS type,
    CASE WHEN p.proname = 'array_recv' THEN t.typelem WHEN t.typtype = 'r' THEN rngsubtype ELSE 0 END AS element
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace JOIN pg_proc p ON p.oid = t.typreceive
LEFT JOIN pg_class c ON c.oid = t.typrelid LEFT JOIN pg_type e ON e.oid = t.typelem LEFT JOIN pg_range ON pg_range.rngtypid = t.oid
WHERE (t.typtype IN ('b', 'r', 'e', 'd') OR t.typtype = 'c' AND c.relkind = 'c' OR t.typtype = 'p' AND t.typname IN ('record', 'void'))
    AND t.typname ~ '^_?(bool|bytea|char|name|int[248]|text|oid|json|float[48]|bpchar|varchar|date|time|timestamp|timestamptz|interval|numeric|uuid|record|void)$'
ORDER BY t.oid;
SELECT t.oid, a.attname, a.atttypid FROM pg_type t JOIN pg_class c ON c.oid = t.typrelid JOIN pg_attribute a ON a.attrelid = t.typrelid
WHERE t.typtype = 'c' AND c.relkind = 'c' AND attnum > 0 AND NOT attisdropped;
SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid = enumtypid ORDER BY oid, enumsortorder;

select character_set_name from INFORMATION_SCHEMA.character_sets;
select TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.tables where TABLE_SCHEMA not in ('information_schema', 'pg_catalog', 'winnow') order by 1, 2;
select * from INFORMATION_SCHEMA.columns where TABLE_SCHEMA in ('public', 'sales') and TABLE_NAME <> 'totals' order by TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION;
select pk.TABLE_NAME, pk.COLUMN_NAME, fk.TABLE_NAME, fk.COLUMN_NAME, fk.ORDINAL_POSITION, r.CONSTRAINT_SCHEMA || '_' || r.CONSTRAINT_NAME
from (select distinct CONSTRAINT_SCHEMA, CONSTRAINT_NAME, UNIQUE_CONSTRAINT_SCHEMA, UNIQUE_CONSTRAINT_NAME from INFORMATION_SCHEMA.referential_constraints) r
inner join INFORMATION_SCHEMA.key_column_usage fk on r.CONSTRAINT_SCHEMA = fk.CONSTRAINT_SCHEMA and r.CONSTRAINT_NAME = fk.CONSTRAINT_NAME
inner join INFORMATION_SCHEMA.key_column_usage pk on r.UNIQUE_CONSTRAINT_SCHEMA = pk.CONSTRAINT_SCHEMA and r.UNIQUE_CONSTRAINT_NAME = pk.CONSTRAINT_NAME
where pk.ORDINAL_POSITION = fk.ORDINAL_POSITION order by 6;
select c.CONSTRAINT_NAME, k.COLUMN_NAME, case when c.CONSTRAINT_TYPE = 'PRIMARY KEY' then 'Y' else 'N' end
from INFORMATION_SCHEMA.table_constraints c inner join INFORMATION_SCHEMA.key_column_usage k using (CONSTRAINT_SCHEMA, CONSTRAINT_NAME)
where c.TABLE_NAME = 'customers' and c.CONSTRAINT_TYPE in ('PRIMARY KEY', 'UNIQUE') order by 1, k.ORDINAL_POSITION;

select "rows"."status", sum(cast("rows"."quantity" as decimal)) as "a0", count(distinct("rows"."price")) + max(case when "rows"."price" is null then 1 else 0 end)
from (select "_"."status", "_"."quantity", "_"."price" from "sales"."orders" "_" where "_"."placed" >= timestamp '2024-06-01 00:00:00') "rows"
group by "status" order by 1 limit 1000001;
SET application_name = 'used';
CREATE TEMP TABLE left_over (a int);
DISCARD ALL;
SELECT current_setting('application_name'), to_regclass('left_over');
SET SESSION AUTHORIZATION DEFAULT; RESET ALL; CLOSE ALL; UNLISTEN *; SELECT pg_advisory_unlock_all(); DISCARD SEQUENCES; DISCARD TEMP;
