models:
  - name: sales
    description: Each order, with its customer's name
    columns:
      - name: id
        description: The order's number
        data_tests: [unique, not_null]
      - name: name
        data_tests:
          - relationships:
              arguments: { to: ref('customers'), field: name }
  - name: spending
    columns:
      - { name: name, data_type: text, constraints: [{ type: primary_key }] }
      - { name: orders, data_type: bigint }
      - { name: total, data_type: "numeric(10, 2)", constraints: [{ type: check, expression: total > 0 }] }

unit_tests:
  - name: orders_are_added_up
    model: spending
    given:
      - input: ref('sales')
        rows: [{ name: Ann, amount: 1 }, { name: Ann, amount: 2 }]
    expect:
      rows: [{ name: Ann, orders: 2 }]
