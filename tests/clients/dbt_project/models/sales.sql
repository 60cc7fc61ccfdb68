SELECT o.id, c.name, o.amount::numeric(8, 2) AS amount, {{ dbt.date_trunc('month', 'o.placed') }}::date AS month
FROM {{ ref('orders') }} o
JOIN {{ ref('customers') }} c ON c.id = o.customer_id
