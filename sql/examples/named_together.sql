-- Pairs of venues named in one tweet in the last 30 days.
SELECT name, other_name, author_count, distance_m
FROM venue_pairs(latest_day() - 29, NULL)
LIMIT 20
