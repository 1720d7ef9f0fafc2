SELECT sum(total) FROM {{ ref('refreshed') }} EXCEPT SELECT sum(amount) FROM {{ ref('orders') }}
