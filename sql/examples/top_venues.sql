-- The venues that most people named in the last 30 days.
SET VARIABLE first_day = latest_day() - 29;
SELECT name, category, author_count, mention_count, lat, lon, poi_id
FROM top_venues(getvariable('first_day'), NULL)
LIMIT 20
