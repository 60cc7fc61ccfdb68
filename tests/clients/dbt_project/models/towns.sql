{{ config(materialized='materialized_view', indexes=[{'columns': ['town']}]) }}

SELECT town, count(*) AS customers FROM {{ ref('customers') }} GROUP BY town
