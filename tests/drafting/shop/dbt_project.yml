name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
  version_check: false
models:
  shop:
    +materialized: table
