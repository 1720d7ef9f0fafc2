-- The constructs of DBeaver's navigator. It reads whole rows, so a catalog must have every column.
SELECT c.relname, string_agg(a.attname, ' ' ORDER BY a.attnum) FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE c.relnamespace = 'pg_catalog'::regnamespace AND c.relname ~ ('^pg_(database|namespace|class|type|attribute|attrdef|constraint|index|proc|roles|settings|'
    'description|depend|tablespace|collation|am|trigger|rewrite|inherits|sequence|sequences|extension|language|stat_activity|stat_user_tables|tables|views|indexes|'
    'stat_user_indexes|statio_user_tables|cursors|prepared_statements|rules)$') GROUP BY 1 ORDER BY 1;
SELECT current_schema(), session_user, split_part(version(), '.', 1);
SELECT datname, datistemplate, datallowconn, pg_encoding_to_char(encoding), datcollate, pg_database_size(oid) > 0
FROM (SELECT db.* FROM pg_catalog.pg_database db WHERE datname = current_database()) d;
SELECT name, setting, unit, vartype, context, min_val, max_val, enumvals FROM pg_catalog.pg_settings
WHERE name IN ('standard_conforming_strings', 'statement_timeout', 'max_index_keys', 'bytea_output', 'extra_float_digits') ORDER BY 1;
SELECT md5(string_agg(word, ',' ORDER BY word)) FROM pg_catalog.pg_get_keywords() WHERE word <> ALL ('{a,abs,absolute}'::text[]);
SELECT n.nspname, d.description FROM pg_catalog.pg_namespace n
LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = n.oid AND d.objsubid = 0 AND d.classoid = 'pg_namespace'::regclass
WHERE nspname IN ('public', 'sales') ORDER BY nspname;
SELECT c.relname, c.relkind, c.relpersistence, c.relnatts, c.relchecks, c.relhasindex, d.description, pg_catalog.pg_get_expr(c.relpartbound, c.oid),
    pg_catalog.pg_get_partkeydef(c.oid), pg_catalog.pg_total_relation_size(c.oid) >= pg_catalog.pg_relation_size(c.oid)
FROM pg_catalog.pg_class c LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = c.oid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
WHERE c.relnamespace IN ('public'::regnamespace, 'sales'::regnamespace) AND c.relkind NOT IN ('i', 'I', 'c') ORDER BY 1;
SELECT a.attname, a.attnum, a.atttypid, a.atttypmod, a.attlen, a.attnotnull, a.attidentity, a.attcollation, pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true),
    dep.objid::regclass
FROM pg_catalog.pg_attribute a LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON (a.attrelid = ad.adrelid AND a.attnum = ad.adnum)
LEFT OUTER JOIN pg_depend dep ON dep.refobjid = a.attrelid AND dep.deptype = 'i' AND dep.refobjsubid = a.attnum AND dep.classid = dep.refclassid
WHERE NOT a.attisdropped AND a.attnum > 0 AND a.attrelid IN ('customers'::regclass, 'sales.orders'::regclass) ORDER BY a.attrelid::regclass::text, a.attnum;
SELECT t.oid, t.typname, t.typlen, t.typbyval, t.typcategory, t.typispreferred, t.typalign, t.typstorage, t.typinput, t.typsend, t.typelem, t.typarray,
    format_type(nullif(t.typbasetype, 0), t.typtypmod)
FROM pg_catalog.pg_type t WHERE t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'every_type'::regclass AND attnum > 0) ORDER BY 1;
SELECT i.indexrelid::regclass::text, i.indkey AS keys, i.indisunique, i.indoption, pg_catalog.pg_get_expr(i.indexprs, i.indrelid, true), pg_catalog.pg_get_indexdef(i.indexrelid),
    coalesce(pg_catalog.pg_stat_get_numscans(i.indexrelid), 0)
FROM pg_catalog.pg_index i WHERE i.indrelid = 'sales.orders'::regclass ORDER BY 1;
SELECT conname, contype, conkey, confkey, confupdtype, CASE WHEN contype = 'c' THEN "substring"(pg_get_constraintdef(oid), 7) END
FROM pg_catalog.pg_constraint WHERE connamespace = 'sales'::regnamespace ORDER BY 1;
SELECT * FROM pg_catalog.pg_sequences WHERE sequencename = 'tickets';
SELECT pg_size_pretty(n) FROM unnest('{0,10239,10240,123456789,-9999999999999}'::int8[]) n;
SELECT 'sales.orders'::regclass, 'orders_status'::text, 'int4'::regtype, 'character varying(3)[]'::regtype, 'now'::regproc, to_regclass('orders');
SET search_path = sales, "$user";
SELECT 'sales.orders'::regclass, 'public.customers'::regclass, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f';
