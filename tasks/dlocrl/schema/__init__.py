"""Each table is declared once; Parquet schemas, suites and the data dictionary derive from that."""
