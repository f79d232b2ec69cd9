-- One short tweet from each of the busiest categories, where the mention is not simply the venue's name.
SELECT text AS tweet, mention, poi_name AS linked_to
FROM mentions
JOIN (SELECT tweet_id, text FROM tweets WHERE NOT is_retweet AND NOT is_checkin) USING (tweet_id)
WHERE link_status = 'linked' AND lower(mention) <> lower(poi_name) AND length(text) <= 45
QUALIFY row_number() OVER (PARTITION BY category ORDER BY tweet_id, char_start) = 1
ORDER BY count(*) OVER (PARTITION BY category) DESC, category
LIMIT 8
