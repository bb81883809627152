select
    snapshot_id,
    customer as customer_id,
    cast(taken_at as timestamp) as scored_at,
    region,
    amount,
    refund,
    part,
    cast(cancelled as integer) as churned
from {{ ref('snapshots') }}
