SELECT DISTINCT kind, tweet_id, author_id
FROM notices
ANTI JOIN deletions
    ON notices.kind = deletions.kind
    AND notices.tweet_id IS NOT DISTINCT FROM deletions.tweet_id
    AND notices.author_id IS NOT DISTINCT FROM deletions.author_id
ORDER BY ALL
