snapshots:
  - name: orders_history
    relation: source('raw', 'orders')
    config: {unique_key: id, strategy: timestamp, updated_at: changed}
  - name: customers_history
    relation: source('raw', 'customers')
    config: {unique_key: id, strategy: check, check_cols: all, hard_deletes: new_record}
