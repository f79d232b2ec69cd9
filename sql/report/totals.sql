SELECT
    (
        SELECT count(*) FROM tweets
        WHERE coalesce(created_at, '-infinity') >= coalesce(local_midnight($first_day), '-infinity')
    ) AS tweet_count,
    count(*) AS mention_count,
    count(poi_id) AS linked_count,
    count(*) FILTER (link_status = 'ambiguous') AS ambiguous_count,
    count(DISTINCT poi_id) AS venue_count,
    count(DISTINCT author_key) AS author_count,
    count(*) FILTER (author_id IS NULL) AS authorless_count
FROM original_mentions($first_day, NULL)
