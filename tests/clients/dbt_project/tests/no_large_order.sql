{{ config(store_failures=true) }}

SELECT id FROM {{ ref('sales') }} WHERE amount > 100
