-- One tweet for each venue. A hash chooses it, not its confidence, so that the examples do not flatter.
WITH chosen AS (
    SELECT poi_id, tweet_id
    FROM original_mentions($first_day, NULL)
    WHERE poi_id IN (SELECT unnest($poi_ids::VARCHAR[]))
    QUALIFY row_number() OVER (PARTITION BY poi_id ORDER BY hash(tweet_id), tweet_id) <= 20
), shown AS MATERIALIZED (
    SELECT tweet_id, created_at, text, list_position($poi_ids::VARCHAR[], poi_id) AS rank
    FROM chosen JOIN tweets USING (tweet_id)
    WHERE coalesce(created_at, '-infinity') >= coalesce(local_midnight($first_day), '-infinity')
    QUALIFY row_number() OVER (
        PARTITION BY poi_id ORDER BY length(text) > $max_length, is_checkin, hash(tweet_id), tweet_id
    ) = 1
)
SELECT local_day, left(text, $max_length) AS text, length(text) > $max_length AS is_cut,
    list(
        DISTINCT {
            char_start: char_start, char_end: char_end, link_status: link_status,
            poi_name: poi_name, chain: chain, link_confidence: link_confidence
        }
    ) AS mentions
FROM shown JOIN original_mentions($first_day, NULL) USING (tweet_id)
WHERE char_end <= $max_length
GROUP BY tweet_id, local_day, text
ORDER BY min(rank)
