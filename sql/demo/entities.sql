-- Two entities of each type, and a venue that the same tweet names.
SELECT entity.type, entity.mention, entity.kb_title, place.poi_name AS named_beside
FROM entities AS entity
JOIN mentions AS place USING (tweet_id)
WHERE entity.type IN ('person', 'sportsteam', 'company', 'product') AND entity.kb_title IS NOT NULL
    AND place.link_status = 'linked' AND NOT place.is_retweet
QUALIFY dense_rank() OVER (PARTITION BY entity.type ORDER BY entity.kb_title) <= 2
    AND row_number() OVER (PARTITION BY entity.type, entity.kb_title ORDER BY tweet_id, entity.char_start, place.char_start) = 1
ORDER BY ALL
