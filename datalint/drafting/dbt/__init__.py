"""Drafts from a dbt project: `manifest` reads its files, `lineage` its SQL, and `declarations` writes the columns."""
