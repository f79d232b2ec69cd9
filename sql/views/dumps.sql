FROM stored('dumps.parquet')
