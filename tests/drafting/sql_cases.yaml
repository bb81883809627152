# What `check` says of the column `x`, once the draft is written. `amount` and `region` are declared in time, `refund`
# is 4 days late, and labels take 7 days. An expression is selected from `s`, the snapshots; W is a customer's rows in
# time order. `payments` has payer, paid_at and paid.

passes:
  - amount * 2
  - extract(dow from scored_at)
  - lag(amount, 2) over (W)
  - lead(amount) over (W desc)
  - lead(amount, -1) over (W)
  - amount - lag(amount) over (W)
  - lag(amount) over (W) - lag(amount, 2) over (W)
  - scored_at - lag(scored_at) over (W)
  - sum(amount) over (W)
  - count(distinct region) over (W)
  - sum(amount::int) over (order by scored_at)
  - count(*) over (order by scored_at)
  - row_number() over (W)
  - first_value(amount) over (W rows between unbounded preceding and unbounded following)
  - avg(amount) over (W rows between 3 preceding and 1 preceding)
  - avg(amount) over (W rows 3 preceding)
  - avg(amount) over (W desc rows between 1 following and 3 following)
  - sum(case when region = 'north' then amount end) over (W)
  - sum(amount) filter (where region = 'north') over (W)
  - avg(churned) over (W range between unbounded preceding and interval 7 day preceding)
  - avg(amount) over (partition by scored_at)
  - select s.*, l.x from s join (select customer_id, scored_at, lag(amount) over (W) as x from s) l using (customer_id, scored_at)
  - select *, y + 1 as x from (select * replace (amount / 2 as amount), amount as y from s) t
  - select *, amount + 1 as y, y * 2 as x from s

unknown:
  - tools.running(amount) over (W)
  - tools.running(amount) filter (where amount > 0) over (W)
  - my_running(amount) over (W)
  - tools.clean(amount)
  - select s.*, x from s join (select region, tools.total(amount) filter (where amount > 0) as x from s group by 1) t using (region)
  - snapshot_id % 7
  - "1"
  - row_number() over ()
  - sum(amount) over (W range between interval 1 day preceding and interval 7 day preceding)
  - select s.*, sum(n.amount) over (order by s.scored_at) as x from s join s n on n.customer_id = s.customer_id and n.scored_at = s.scored_at + interval 30 day
  - select s.*, sum(n.churned) over (order by s.scored_at) as x from s join s n on n.customer_id = s.customer_id and n.scored_at = s.scored_at - interval 30 day
  - count(*) over (partition by snapshot_id % 7 order by scored_at)
  - current_date - scored_at
  - my_function(amount)
  - lag(churned) over (W)
  - lag(refund) over (W)
  - lag(amount) over (partition by customer_id order by snapshot_id)
  - lag(amount) over (partition by customer_id)
  - lag(amount, snapshot_id) over (W)
  - lag(amount, 1, snapshot_id) over (W)
  - avg(churned) over (W rows between unbounded preceding and 1 preceding)
  - sum(churned) over (W) - churned
  - min(scored_at) over (partition by customer_id)
  - avg(case when part = 'train' then churned end) over (partition by region)
  - exists (select 1 from payments where payer = customer_id)
  - (select sum(paid) from payments p where payer = s.customer_id and paid_at < s.scored_at)
  - (select max(paid) from payments p where payer = s.customer_id and date_diff('day', paid_at, s.scored_at) > 0)
  - select s.*, r.x from s join (select region, avg(churned) as x from s where part = 'train' group by 1) r using (region)
  - select s.*, r.x from s join (select region, avg(churned) as x from s where scored_at < '2026-04-01' group by 1) r using (region)
  - select s.*, n.amount as x from s join s n on n.customer_id = s.customer_id and n.scored_at = s.scored_at + interval 30 day
  - select s.*, n.churned as x from s join s n on n.customer_id = s.customer_id and n.scored_at = s.scored_at - interval 30 day
  - select s.*, c.customer_id is null as x from s left join (select * from s where churned = 1) c using (customer_id, scored_at)
  - select s.*, coalesce(p.one, 0) as x from s left join (select payer, 1 as one from payments) p on payer = customer_id
  - select s.*, m.x from s join (select scored_at as t, avg(churned) as x from s group by 1) m on m.t = s.scored_at - interval 30 day
  - select s.*, d.x from s join (select payer, paid_at, sum(paid) as x from payments group by all) d on payer = customer_id and paid_at = scored_at
  - select s.*, l.x from s join (select *, count(*) over (W) as x from s where churned = 1) l using (customer_id, scored_at)
  - select s.*, p.paid as x from s asof join payments p on payer = customer_id and paid_at <= scored_at
  - select customer_id, scored_at, part, max(churned) as churned, sum(amount) as x from s group by all
  - select *, amount as x from s where churned = 1 union all select *, 0 from s where churned = 0
  - select s.*, u.x from s, unnest([1, 2]) u(x)

post-outcome-feature:
  - tools.running(amount) over (W rows between current row and 1 following)
  - lead(amount ignore nulls) over (W)
  - first_value(amount ignore nulls) over (W rows between current row and unbounded following)
  - nth_value(amount, 2) over (W rows between current row and 3 following)
  - lead(amount) over (partition by customer_id order by scored_at::date)
  - refund / amount
  - churned
  - case when churned = 1 then amount end
  - lead(amount, 3) over (W)
  - lag(amount) over (W desc)
  - lag(amount, -1) over (W)
  - lead(amount) over (order by snapshot_id)
  - lead(scored_at) over (W) - scored_at
  - lead(amount) over (W) - lag(amount) over (W)
  - row_number() over (W desc)
  - sum(amount) over (W rows between current row and unbounded following)
  - first_value(amount ignore nulls) over (W rows between current row and unbounded following)
  - avg(churned) over (W)
  - select s.*, l.x from s join (select snapshot_id, lead(amount) over (W) as x from s) l using (snapshot_id)
  - select s.*, l.x from s join (select snapshot_id, 1 - churned as x from s) l using (snapshot_id)
  - select *, lead(amount) over (W) as x from s union all select *, 0 from s
  - with t(a, b, c) as (select customer_id, scored_at, lead(amount) over (W) from s) select s.*, c as x from s, t where a = customer_id and b = scored_at

future-window:
  - sum(refund) over (W)
  - select s.*, x from s join (select snapshot_id, sum(paid) as x from s join payments on payer = customer_id and paid_at < scored_at + interval 1 day group by 1) t using (snapshot_id)
  - sum(amount) over (W range between current row and interval 3 day following)
  - avg(churned) over (W range between unbounded preceding and interval 1 day preceding)
  - (select count(*) from payments where payer = s.customer_id and paid_at <= s.scored_at + interval 1 day)
  - (select count(*) from payments where payer = s.customer_id and paid_at > s.scored_at - interval 7 day)
  - select s.*, t.x from s left join (select payer, count(*) as x from payments group by payer) t on payer = customer_id
  - select s.*, sum(p.paid) as x from s left join payments p on payer = customer_id group by all
  - select s.*, sum(case when paid_at between scored_at and scored_at + interval '2 days' then paid else 0 end) as x from s join payments on payer = customer_id group by all
  - select s.*, count(*) as x from payments join s on payer = customer_id where paid_at - interval 1 day < scored_at group by all

global-target-statistic:
  - avg(churned) over ()
  - select s.*, avg(churned) over (partition by region) as x from s join (select region, avg(amount) from s where part = 'train' group by 1) t using (region)
  - with b as (select s.* exclude (churned), paid > 0 as churned from s join payments on payer = snapshot_id) select b.*, x from b join (select region, avg(churned::int) as x from b group by 1) t using (region)
  - avg(churned::double) over (partition by region, scored_at)
  - (sum(churned) over (partition by region) + 1) / (count(*) over (partition by region) + 2)
  - count(*) filter (where churned = 1) over (partition by region)
  - (select avg(churned) from s o where o.region = s.region)
  - select s.*, x from s join (select region as r, round(avg(churned), 2) as x from s where amount > 0 group by r) t on r = region
  - select s.*, x from (select region, avg(churned) as x from s group by region) t join s using (region)
  - select s.*, x from s cross join (select avg(churned) as x from s) t
  - select s.*, x from s join (select scored_at, avg(churned) as x from s group by 1) t using (scored_at)

preprocessing-before-split:
  - count(*) over ()
  - with b as (select * from s join payments on payer = customer_id) select b.*, x from b join (select region, count(*) as x from b group by 1) t using (region)
  - max(amount) over (partition by customer_id)
  - max(scored_at) over (partition by customer_id)
  - last_value(amount) over (W rows between unbounded preceding and unbounded following)
  - (amount - avg(amount) over ()) / stddev(amount) over ()
  - ntile(4) over (order by amount)
  - coalesce(amount, (select median(amount) from s))
  - select s.*, x from s join (select customer_id, count(*) as x from s group by 1) t using (customer_id)
