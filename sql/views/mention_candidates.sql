SELECT tweet_id, char_start, mention, rank, unnest(candidate)
FROM (
    SELECT
        tweet_id,
        char_start,
        mention,
        generate_subscripts(candidates, 1) AS rank,
        unnest(candidates) AS candidate
    FROM stored('mentions')
)
