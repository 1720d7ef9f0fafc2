{# It reads a source, so it survives the second run, which changes its indexes. #}
{{ config(materialized='materialized_view', indexes=[{'columns': ['status'], 'unique': true}, {'columns': ['orders' if var('round') == 1 else 'total']}]) }}
SELECT status, count(*) AS orders, sum(amount) AS total FROM {{ source('raw', 'orders') }} GROUP BY status
