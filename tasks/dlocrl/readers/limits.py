"""Limits on input. Each lies well above what real exports hold; docs/formats.md lists them."""

MIB = 1 << 20

LINE_BYTES = 32 * MIB  # A page of 500 posts with its includes is about 3 MiB.
WHOLE_BYTES = 1024 * MIB  # For what cannot be streamed: a JSON document, or a zip or Parquet in an archive.
SMALL_FILE_BYTES = 64 * MIB
CSV_CELL_CHARS = 32 * MIB
CSV_ROW_LINES = 10_000
TEXT_CHARS = 50_000  # The longest post that X allows has 25,000.
NAME_CHARS = 500
ID_CHARS = 200
TIME_CHARS = 60
TITLE_ROWS = 50
SHEET_ROWS = 1 << 20  # As in Excel.
CONLL_LINE_CHARS = 2_000
WINDOW_LOG = 31  # 2 GiB, as in the dumps of Reddit. Neither zstd nor xz can write a larger window.
CONTAINER_DEPTH = 5  # A gzipped tar of tars of gzipped files is 4.
JSON_DEPTH = 100  # Of pages within pages, and of an object printed into a cell.
GEOMETRY_COLLECTIONS = 9  # In one geometry. GEOS reads them by recursion, and deep nesting would crash it.
EXPANSION_RATIO = 500  # Tweets compress 5 to 30 times.
EXPANSION_ALLOWANCE_BYTES = 4 * MIB
LEADING_REJECTS = 20_000

BATCH_ROWS = 20_000
BATCH_BYTES = 64 * MIB
