"""Reviewing a spec with the owners of its columns: their page, their sign-offs, and what a change means."""
