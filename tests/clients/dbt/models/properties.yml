sources:
  - name: raw
    tables:
      - name: customers
      - name: orders
        config:
          loaded_at_field: changed
          freshness: {error_after: {count: 100000, period: day}}

models:
  - name: orders
    description: One row for each order; it's "raw"
    columns:
      - name: status
        description: How far it has come
        data_tests:
          - accepted_values: {arguments: {values: [new, paid, sent]}}
      - name: customer
        data_tests:
          - relationships: {arguments: {to: ref('customers'), field: id}}
  - name: customers
    description: Who buys
    config:
      contract: {enforced: true}
    columns:
      - {name: id, data_type: int, constraints: [type: primary_key], data_tests: [unique, not_null]}
      - {name: name, data_type: text, description: As signed, constraints: [type: not_null, type: unique]}
      - {name: country, data_type: text}
      - name: vat
        data_type: numeric(4,2)
        data_tests:
          - not_null: {config: {severity: warn, store_failures: true}}
  - name: by_status
    description: Sums for each status
  - name: contracted
    config:
      contract: {enforced: true}
    constraints:
      - {type: check, name: positive, expression: amount > 0}
      - {type: foreign_key, columns: [customer], to: ref('customers'), to_columns: [id]}
    columns:
      - {name: id, data_type: bigint, constraints: [type: primary_key]}
      - {name: customer, data_type: int}
      - {name: amount, data_type: "numeric(10,2)"}
      - {name: changed, data_type: timestamp}

unit_tests:
  - name: countries_are_counted
    model: by_country
    given:
      - input: ref('customers')
        rows: [{id: 1, country: DE}, {id: 2, country: DE}]
    expect:
      rows: [{country: DE, customers: 2}]
