{# The table below is replaced, and takes this with it. #}
{{ config(materialized='materialized_view') }}
SELECT country, count(*) AS customers FROM {{ ref('customers') }} GROUP BY country
