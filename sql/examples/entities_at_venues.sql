-- The people, companies and other entities named beside each venue in the last 30 days.
SET VARIABLE first_day = latest_day() - 29;
SELECT
    place.poi_name AS venue,
    coalesce(entity.kb_title, lower(entity.mention)) AS entity,
    mode(entity.type ORDER BY entity.type) AS type,
    count(DISTINCT place.author_key) AS author_count
FROM original_mentions(getvariable('first_day'), NULL) AS place
JOIN entities AS entity USING (tweet_id)
WHERE place.link_status = 'linked'
    -- Both models may find a place's own name, which is not beside it.
    AND NOT EXISTS (
        FROM original_mentions(getvariable('first_day'), NULL) AS same
        WHERE same.tweet_id = entity.tweet_id
            AND same.char_start < entity.char_end AND entity.char_start < same.char_end
    )
    AND entity.created_at >= local_midnight(getvariable('first_day'))
GROUP BY place.poi_id, 1, 2
ORDER BY author_count DESC, 1, 2
LIMIT 20
