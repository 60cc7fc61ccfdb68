{{ config(materialized='table', indexes=[{'columns': ['name'], 'unique': true}], contract={'enforced': true}) }}

SELECT name, count(*) AS orders, sum(amount) AS total FROM {{ ref('sales') }} GROUP BY name
