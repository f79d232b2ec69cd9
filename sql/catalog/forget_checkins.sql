-- Recorded deletions apply to the inboxes each time they are read, and to every copy of a tweet, even one with
-- no author.
DELETE FROM parsed_checkins
WHERE tweet_id IN (SELECT tweet_id FROM parsed_checkins WHERE is_deleted(tweet_id, author_id));

UPDATE parsed_checkins SET lat = NULL, lon = NULL
WHERE tweet_id IN (SELECT tweet_id FROM parsed_checkins WHERE is_scrubbed(tweet_id, author_id));
