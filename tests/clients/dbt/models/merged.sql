{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', merge_exclude_columns=['amount'],
          incremental_predicates=["DBT_INTERNAL_DEST.id > 0"], indexes=[{'columns': ['id'], 'unique': true}]) }}
SELECT * FROM {{ ref('orders') }} {{ only_changed() }}
