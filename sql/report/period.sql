-- The latest days with tweets, as many as fit the limits. Nulls mean that the whole store fits.
WITH days AS (
    SELECT local_day(min(created_at)) AS first_day,
        sum(count(*)) OVER newest_first - count(*) < $max_tweets
            AND row_number() OVER newest_first <= $max_days AS fits
    FROM tweets
    WHERE created_at IS NOT NULL
    GROUP BY epoch_ms(created_at) // 86400000
    WINDOW newest_first AS (ORDER BY min(created_at) DESC)
)
SELECT CASE WHEN NOT bool_and(fits) THEN min(first_day) FILTER (fits) END AS first_day
FROM days
