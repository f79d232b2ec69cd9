-- What the rows of `deletions` mean. Ids are text, so they are ordered as numbers by comparing length first.

CREATE OR REPLACE TEMP MACRO is_deleted(post, poster) AS coalesce(
    post IN (SELECT gone.tweet_id FROM deletions AS gone WHERE gone.kind = 'delete')
    OR poster IN (SELECT gone.author_id FROM deletions AS gone WHERE gone.kind = 'author'),
    false
);

CREATE OR REPLACE TEMP MACRO is_scrubbed(post, poster) AS EXISTS (
    SELECT 1
    FROM (SELECT author_id AS scrubbed_author, tweet_id AS last_id FROM deletions WHERE kind = 'scrub_geo')
    WHERE scrubbed_author = poster
        AND (last_id IS NULL OR (length(post), post) <= (length(last_id), last_id))
);

-- A retweet carries its original's text, so it goes when the original does.
CREATE OR REPLACE TEMP MACRO judged(source_table) AS TABLE
SELECT
    post.*,
    NOT is_deleted(post.tweet_id, post.author_id)
    AND NOT is_deleted(post.retweeted_id, post.retweeted_author_id) AS is_kept,
    is_scrubbed(post.tweet_id, post.author_id) AS is_scrubbed
FROM query_table(source_table) AS post;
