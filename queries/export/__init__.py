"""Exporting the public relations as Parquet files."""
