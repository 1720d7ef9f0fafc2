{{ config(materialized='incremental', incremental_strategy='append', on_schema_change='append_new_columns') }}
SELECT id, status::text, tags, changed {% if var('round') == 2 %}, amount, details {% endif %} FROM {{ ref('orders') }} {{ only_changed() }}
