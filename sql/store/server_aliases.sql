-- A tweet has room for one server's number. These are the numbers of statuses that came from several servers,
-- and those that a notice has already named, whose copies from other servers must go too.
WITH copies AS (
    SELECT tweet_id, server_id FROM staged WHERE server_id IS NOT NULL
    UNION
    SELECT tweet_id, server_id FROM stored SEMI JOIN staged USING (tweet_id) WHERE server_id IS NOT NULL
)

SELECT 'alias' AS kind, server_id AS tweet_id, tweet_id AS reference_id
FROM copies
WHERE tweet_id IN (SELECT tweet_id FROM copies GROUP BY tweet_id HAVING count(*) > 1)
    OR server_id IN (SELECT tweet_id FROM deletions WHERE kind = 'delete')
