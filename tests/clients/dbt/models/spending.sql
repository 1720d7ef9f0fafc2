{{ config(materialized='table', unlogged=true, post_hook='ANALYZE {{ this }}') }}
SELECT customer, sum(amount) AS total, {{ dbt.listagg('id::text', "','", 'order by id', 3) }} AS first_orders,
       {{ dbt.datediff('min(placed)', 'max(placed)', 'hour') }} AS hours, {{ dbt.hash('customer') }} AS digest,
       {{ dbt.last_day('max(placed)', 'quarter') }} AS quarter_end
FROM {{ ref('paid') }} GROUP BY customer
