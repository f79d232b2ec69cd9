FROM stored('tweets/*.parquet')
