FROM stored('mentions/*.parquet')
