SELECT poi_id, local_day, author_count
FROM daily_venues($first_day, NULL)
WHERE poi_id IN (SELECT unnest($poi_ids::VARCHAR[]))
