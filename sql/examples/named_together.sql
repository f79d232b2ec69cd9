-- Pairs of venues named in one tweet in the last 30 days.
SET VARIABLE first_day = latest_day() - 29;
SELECT name, other_name, author_count, distance_m
FROM venue_pairs(getvariable('first_day'), NULL)
LIMIT 20
