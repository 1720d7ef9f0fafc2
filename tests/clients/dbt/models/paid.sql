{{ config(materialized='ephemeral') }}
SELECT * FROM {{ ref('orders') }} WHERE status >= 'paid'
