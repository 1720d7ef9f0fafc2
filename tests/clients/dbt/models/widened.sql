{# The source's name grows, and dbt widens ours to match. #}
{{ config(materialized='incremental', unique_key='id', on_schema_change='fail') }}
SELECT id, name, changed FROM {{ source('raw', 'customers') }} {{ only_changed() }}
