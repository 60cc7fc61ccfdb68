{{ config(materialized='incremental', unique_key='month', on_schema_change='sync_all_columns') }}

SELECT month, sum(amount) AS total {% if is_incremental() %}, count(*) AS orders {% endif %}
FROM {{ ref('sales') }}
{% if is_incremental() %} WHERE month >= (SELECT max(month) FROM {{ this }}) {% endif %}
GROUP BY month
