-- The venues that most people named in the last 30 days.
SELECT name, category, author_count, mention_count, lat, lon, poi_id
FROM top_venues(latest_day() - 29, NULL)
LIMIT 20
