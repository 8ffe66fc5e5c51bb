"""A model as SQL that SQLite and DuckDB both run."""
