-- The staged rows to store: the first with each id, unless the id is already stored or the row is deleted.
CREATE TEMP TABLE first_arrivals AS
SELECT min(position) AS position
FROM judged('staged')
ANTI JOIN stored USING (tweet_id)
WHERE is_kept
GROUP BY tweet_id
