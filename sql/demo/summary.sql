SELECT link_status, count(*) AS mention_count, count(DISTINCT tweet_id) AS tweet_count
FROM mentions
GROUP BY link_status
ORDER BY mention_count DESC, link_status
