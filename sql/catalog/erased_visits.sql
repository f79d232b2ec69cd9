-- A scrubbed check-in goes too, since the profile it is counted in was found from its point.
CREATE TABLE erased AS
FROM old_poi_visits WHERE is_deleted(tweet_id, author_id) OR has_point AND is_scrubbed(tweet_id, author_id);
