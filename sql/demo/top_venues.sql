SELECT name, category, author_count, mention_count
FROM top_venues
LIMIT 8
