CREATE MACRO stored(name) AS TABLE
FROM read_parquet(store_path(name || '/*.parquet'), filename = true, hive_partitioning = false);

CREATE MACRO current_catalog(name) AS TABLE
FROM read_parquet(
    [store_path('catalog/empty/' || name || '.parquet'), store_path('catalog/current/' || name || '.parquet')],
    hive_partitioning = false
)
