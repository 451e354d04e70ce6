"""CSV, JSON Lines, Parquet and Excel, in and out."""
