"""The one reader of tables: delimited text, plain or compressed, and Parquet."""
