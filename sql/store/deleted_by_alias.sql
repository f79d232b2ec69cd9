-- The posts that a notice names by another server's number for them.
SELECT 'delete' AS kind, reference_id AS tweet_id
FROM deletions
WHERE kind = 'alias' AND tweet_id IN (SELECT tweet_id FROM deletions WHERE kind = 'delete')
