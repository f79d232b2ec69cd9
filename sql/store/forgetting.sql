-- An author's tweets are named one by one too, for the retweets, labels and other copies that give no author.
FROM requests
UNION ALL
SELECT 'delete', tweet_id, NULL FROM stored SEMI JOIN requests USING (author_id)
