{{ config(materialized='view' if var('round') == 1 else 'materialized_view') }}
SELECT count(*) AS orders FROM {{ ref('orders') }}
