-- The constructs of Tableau's probes, filters and extracts.
SET client_min_messages TO 'warning'; SET client_encoding TO 'UNICODE'; SET extra_float_digits = 2; SET TIMEZONE TO 'UTC'; SET DateStyle = 'ISO';
CREATE LOCAL TEMPORARY TABLE "#Tableau_3_1_Filter" ("X_Tableau_join_flag" BIGINT NOT NULL, "status" VARCHAR(10) COLLATE "C") ON COMMIT PRESERVE ROWS;
INSERT INTO "#Tableau_3_1_Filter" ("X_Tableau_join_flag", "status") VALUES (1, 'new'), (1, 'sent');
CREATE INDEX "_tidx_#Tableau_3_1_Filter_1a" ON "#Tableau_3_1_Filter" ("status");
SELECT * INTO TEMPORARY TABLE "#Tableau_3_2_Connect" FROM (SELECT 1 AS COL) AS CHECKTEMP LIMIT 1;
SELECT "SUBCOL" AS "COL" FROM (SELECT 1 AS "SUBCOL") "SUBQUERY" GROUP BY 1;
BEGIN;
DECLARE "SQL_CUR0x1" CURSOR WITH HOLD FOR
SELECT CAST(TRUNC(EXTRACT(YEAR FROM "o"."placed")) AS INTEGER) AS "yr:placed:ok", CAST("o"."status" AS TEXT), DATE_TRUNC('QUARTER', CAST("o"."placed" AS TIMESTAMP)),
    SUM(CAST("o"."quantity" AS BIGINT)), SUM((CASE WHEN "o"."quantity" = 0 THEN NULL ELSE CAST("o"."id" * "o"."quantity" AS DOUBLE PRECISION) / "o"."quantity" END))
FROM "sales"."orders" "o" INNER JOIN "#Tableau_3_1_Filter" "f" ON ("o"."status" IS NOT DISTINCT FROM "f"."status")
WHERE STRPOS(LOWER("o"."status"), 'e') > 0 GROUP BY 1, 2, 3 HAVING (COUNT(1) > 0) ORDER BY 2 ASC NULLS FIRST, 3;
FETCH 3 IN "SQL_CUR0x1";
COMMIT;
FETCH 2048 IN "SQL_CUR0x1";
CLOSE "SQL_CUR0x1";
DROP TABLE "#Tableau_3_1_Filter", "#Tableau_3_2_Connect";
