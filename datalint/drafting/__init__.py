"""First drafts of specs, from data and from dbt."""
