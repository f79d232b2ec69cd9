FROM top_venues($first_day, NULL) WHERE name IS NOT NULL LIMIT $max_rows
