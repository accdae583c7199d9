"""Config to plan to run to Parquet."""
