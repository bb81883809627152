{{ config(materialized='ephemeral') }}
select
    *,
    lag(amount) over by_customer as last_amount,
    lead(amount) over by_customer as next_amount
from {{ ref('stg_snapshots') }}
window by_customer as (partition by customer_id order by scored_at)
