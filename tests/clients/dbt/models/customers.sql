{{ config(materialized='table', indexes=[{'columns': ['country', 'name']}, {'columns': ['lower(name)'], 'unique': true}, {'columns': ['id'], 'type': 'hash'}]) }}
SELECT c.id, c.name::text AS name, c.country, k.vat FROM {{ source('raw', 'customers') }} c JOIN {{ ref('countries') }} k ON k.code = c.country
