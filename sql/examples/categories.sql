-- The kinds of place that most people named in the last 30 days.
SET VARIABLE first_day = latest_day() - 29;
FROM top_categories(getvariable('first_day'), NULL)
LIMIT 20
