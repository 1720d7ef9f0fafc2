{{ config(materialized='view') }}
SELECT c.name, s.total FROM {{ ref('spending') }} s JOIN {{ ref('customers') }} c ON c.id = s.customer ORDER BY s.total DESC, c.id LIMIT 5
