{{ config(materialized='view', event_time='placed') }}
SELECT *, (details ->> 'lines')::int AS lines FROM {{ source('raw', 'orders') }}
