# Every materialization and incremental strategy. The variable `round` is 1, and then 2 once the sources have changed.
name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
  version_check: false
on-run-end:
  - "GRANT USAGE ON SCHEMA {{ target.schema }} TO analyst"
models:
  +persist_docs: {relation: true, columns: true}
  +grants:
    select: "{{ ['analyst', 'auditor'] if var('round') == 1 else ['analyst'] }}"
seeds:
  +column_types: {vat: "numeric(4,2)"}
