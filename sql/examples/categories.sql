-- The kinds of place that most people named in the last 30 days.
FROM top_categories(latest_day() - 29, NULL)
LIMIT 20
