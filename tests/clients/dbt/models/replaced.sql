{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['id', 'customer'], on_schema_change='sync_all_columns') }}
SELECT id, customer, changed, {% if var('round') == 1 %} lines, tags {% else %} lines::bigint, amount {% endif %} FROM {{ ref('orders') }} {{ only_changed() }}
