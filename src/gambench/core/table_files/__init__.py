"""Users' table files: CSV, Parquet and Excel."""
