CREATE MACRO daily_mentions(first_day, last_day) AS TABLE
SELECT local_day, count(DISTINCT author_key) AS author_count, count(*) AS mention_count,
    count(poi_id) AS linked_count
FROM original_mentions(first_day, last_day)
WHERE created_at IS NOT NULL
GROUP BY local_day
ORDER BY local_day;

CREATE MACRO daily_venues(first_day, last_day) AS TABLE
SELECT local_day, poi_id, name, author_count, mention_count
FROM (
    SELECT local_day, poi_id, count(DISTINCT author_key) AS author_count, count(*) AS mention_count
    FROM original_mentions(first_day, last_day)
    WHERE poi_id IS NOT NULL AND created_at IS NOT NULL
    GROUP BY local_day, poi_id
)
LEFT JOIN pois USING (poi_id);

-- A venue is expected to match its daily mean over the 28 days before, scaled up if the whole city is
-- busier. So neither a bigger dump nor days missing from the dumps look like a spike.
CREATE MACRO venue_spikes(first_day, last_day) AS TABLE
WITH daily AS MATERIALIZED (
    SELECT local_day, poi_id, author_count FROM daily_venues(first_day::DATE - 28, last_day)
), city AS (
    SELECT local_day, sum(author_count) AS total,
        sum(total) OVER four_weeks AS earlier_total, count(*) OVER four_weeks AS earlier_days
    FROM daily
    GROUP BY local_day
    WINDOW four_weeks AS (
        ORDER BY local_day RANGE BETWEEN INTERVAL 28 DAYS PRECEDING AND INTERVAL 1 DAY PRECEDING
    )
), busy AS (
    SELECT today.*, coalesce(sum(earlier.author_count), 0) AS earlier_count
    FROM (FROM daily WHERE author_count >= 5 AND (first_day IS NULL OR local_day >= first_day::DATE)) AS today
    LEFT JOIN daily AS earlier
        ON earlier.poi_id = today.poi_id
        AND earlier.local_day BETWEEN today.local_day - 28 AND today.local_day - 1
    GROUP BY ALL
), scored AS (
    -- The rest of the city sets the scale, or a large spike would raise its own expectation.
    SELECT *,
        earlier_count * greatest(
            (total - author_count) / greatest(earlier_total - earlier_count, 1), 1 / earlier_days
        ) AS expected,
        (author_count - expected) / sqrt(expected + 1) AS surprise
    FROM busy JOIN city USING (local_day)
    WHERE earlier_days >= 7
)
SELECT local_day, poi_id, name, author_count, round(expected, 1) AS expected_count, round(surprise, 1) AS score
FROM scored
LEFT JOIN pois USING (poi_id)
WHERE author_count >= 3 * expected AND surprise >= 4
ORDER BY score DESC, local_day, poi_id;

CREATE VIEW daily_mentions AS FROM daily_mentions(NULL, NULL);
CREATE VIEW daily_venues AS FROM daily_venues(NULL, NULL);
CREATE VIEW venue_spikes AS FROM venue_spikes(NULL, NULL);
