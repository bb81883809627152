{{ config(materialized='external', location='features.parquet') }}
select * from {{ ref('features') }}
