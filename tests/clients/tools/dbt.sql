-- The statements with which dbt builds and swaps models.
CREATE SCHEMA IF NOT EXISTS "marts";
CREATE TABLE "clients"."marts"."daily" AS (SELECT placed, count(*) AS n FROM "clients"."sales"."orders" GROUP BY 1);
CREATE VIEW "clients"."marts"."busy" AS (SELECT * FROM "clients"."marts"."daily" WHERE n > 2);
SELECT DISTINCT v.relname AS dependent, t.relname AS referenced FROM pg_rewrite r
JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass JOIN pg_class v ON v.oid = r.ev_class JOIN pg_class t ON t.oid = d.refobjid
JOIN pg_namespace n ON n.oid = v.relnamespace
WHERE v.oid <> t.oid AND v.relkind IN ('m', 'v') AND nspname NOT IN ('information_schema', 'winnow') AND nspname NOT LIKE 'pg\_%' ORDER BY 1, 2;

BEGIN;
CREATE UNLOGGED TABLE "clients"."marts"."daily__dbt_tmp" AS (SELECT placed, sum(quantity) AS n FROM sales.orders GROUP BY 1);
ALTER TABLE "clients"."marts"."daily" RENAME TO "daily__dbt_backup";
ALTER TABLE "clients"."marts"."daily__dbt_tmp" RENAME TO "daily";
CREATE INDEX IF NOT EXISTS "2f1c" ON "clients"."marts"."daily" USING btree (placed);
COMMENT ON COLUMN "clients"."marts"."daily".n IS $dbt_comment$It's a sum$dbt_comment$;
COMMIT;
SELECT count(*), max(n) FROM marts.busy;
DROP TABLE IF EXISTS "clients"."marts"."daily__dbt_backup" CASCADE;
SELECT 'clients' AS database, tablename, schemaname, 'table' AS type FROM pg_tables WHERE schemaname ILIKE 'marts'
UNION ALL SELECT 'clients', viewname, schemaname, 'view' FROM pg_views WHERE schemaname ILIKE 'marts'
UNION ALL SELECT 'clients', matviewname, schemaname, 'materialized_view' FROM pg_matviews WHERE schemaname ILIKE 'marts';

BEGIN;
CREATE TEMPORARY TABLE "daily__dbt_tmp1" AS (SELECT date '2024-12-29' + i AS placed, i::int8 AS n, 'late'::varchar(4) AS note FROM generate_series(0, 3) i);
SELECT column_name, data_type, character_maximum_length, numeric_precision, numeric_scale FROM information_schema.columns WHERE table_name = 'daily__dbt_tmp1'
ORDER BY ordinal_position;
ALTER TABLE marts.daily ADD COLUMN note character varying(4);
DELETE FROM marts.daily AS target WHERE (placed) IN (SELECT DISTINCT placed FROM "daily__dbt_tmp1");
INSERT INTO marts.daily ("placed", "n", "note") (SELECT "placed", "n", "note" FROM "daily__dbt_tmp1");
COMMIT;
SELECT * FROM marts.daily ORDER BY placed DESC LIMIT 5;
SELECT grantee, privilege_type FROM information_schema.role_table_grants WHERE grantor = current_role AND grantee <> current_role AND table_name = 'daily';
SELECT t.relname, a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), d.description FROM pg_catalog.pg_namespace s
JOIN pg_catalog.pg_class t ON t.relnamespace = s.oid JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid
LEFT JOIN pg_catalog.pg_description d ON d.objoid = t.oid AND d.objsubid = a.attnum
WHERE upper(s.nspname) = upper('marts') AND NOT pg_is_other_temp_schema(s.oid) AND t.relpersistence IN ('p', 'u') AND t.relkind IN ('r', 'v') AND a.attnum > 0
ORDER BY 1, a.attnum;
DROP SCHEMA marts CASCADE;
