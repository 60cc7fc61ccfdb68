{{ config(materialized='incremental', incremental_strategy='merge', unique_key='name') }}

SELECT DISTINCT ON (name) name, amount FROM {{ ref('sales') }} ORDER BY name, id DESC
