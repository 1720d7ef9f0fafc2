{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', on_schema_change='fail') }}
SELECT id, customer, amount, changed FROM {{ ref('orders') }} {{ only_changed() }}
