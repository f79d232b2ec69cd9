-- What `dlocrl read` prints: of the posts that the file's own notices leave, the first with each id.
SELECT
    * EXCLUDE (file_row_number, is_kept, is_scrubbed)
    REPLACE (if(is_scrubbed, NULL, lat) AS lat, if(is_scrubbed, NULL, lon) AS lon)
FROM judged('posts')
SEMI JOIN (
    SELECT min(file_row_number) AS file_row_number FROM judged('posts') WHERE is_kept GROUP BY tweet_id
) USING (file_row_number)
-- A Mastodon server's notice reaches the copies from other servers too.
WHERE tweet_id NOT IN (SELECT tweet_id FROM posts WHERE server_id IN (SELECT post_id FROM cutoffs))
ORDER BY file_row_number
