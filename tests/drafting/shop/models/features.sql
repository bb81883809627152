with regions as (
    select region, avg(churned) as region_rate from {{ ref('history') }} group by 1
),

spend as (
    select s.customer_id, s.scored_at, sum(p.paid) as spend_7d
    from {{ ref('stg_snapshots') }} as s
    left join {{ source('billing', 'payments') }} as p
        on p.payer = s.customer_id and p.paid_at >= s.scored_at - interval 7 day and p.paid_at < s.scored_at
    group by all
)

select
    h.* exclude (snapshot_id),
    h.amount - h.last_amount as change,
    avg(h.churned) over (partition by h.customer_id) as customer_rate,
    avg(h.amount) over (
        partition by h.customer_id order by h.scored_at rows between 1 preceding and 1 following
    ) as smoothed,
    regions.region_rate,
    coalesce(spend.spend_7d, 0) as spend_7d,
    (select sum(paid) from {{ source('billing', 'payments') }} where payer = h.customer_id) as spend_ever
from {{ ref('history') }} as h
left join regions on regions.region = h.region
left join spend on spend.customer_id = h.customer_id and spend.scored_at = h.scored_at
