groups:
  - name: growth
    owner: {name: growth-ml}

sources:
  - name: billing
    schema: main
    tables:
      - name: payments
        identifier: raw_payments
        config:
          meta: {owner: billing}

models:
  - name: stg_snapshots
    config:
      meta: {owner: crm}
    columns:
      - name: region
        description: |
          Where the customer signed up.
          # Never changes.
        meta:
          datalint: {available_at: before}
      - name: refund
        config:
          meta:
            owner: billing
            datalint: {available_at: +4d}

  - name: features
    description: One row for each customer and month.
    config:
      group: growth
      meta:
        datalint:
          label: {column: churned, maturation: 7d}
          prediction_point: scored_at
          entities: [{keys: customer_id, scoring: known}]
          split: {column: part}
    columns:
      - name: amount
        meta:
          datalint: {available_at: 0d}
      - name: next_amount
        meta:
          datalint: {available_at: before}
