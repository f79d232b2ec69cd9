SELECT
    * REPLACE (if(is_scrubbed, NULL, lat) AS lat, if(is_scrubbed, NULL, lon) AS lon),
    coalesce(make_timestamp(epoch_us(created_at))::DATE::VARCHAR, $undated) AS partition
FROM judged('staged')
SEMI JOIN first_arrivals USING (position)
ORDER BY make_timestamp(epoch_us(created_at))::DATE, position
