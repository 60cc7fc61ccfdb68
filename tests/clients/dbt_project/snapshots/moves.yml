snapshots:
  - name: moves
    relation: ref('customers')
    config: { unique_key: id, strategy: check, check_cols: [town], hard_deletes: invalidate }
