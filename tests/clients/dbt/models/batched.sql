{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id', event_time='placed', batch_size='day', begin='2024-03-01') }}
SELECT id, status, amount, placed FROM {{ ref('orders') }}
