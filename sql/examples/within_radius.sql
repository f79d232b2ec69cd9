-- The venues named in the last 30 days within 500 m of a point: here, the most visited venue's.
SET VARIABLE first_day = latest_day() - 29;
SET VARIABLE centre = (
    SELECT {lat: lat, lon: lon} FROM pois WHERE lat IS NOT NULL
    ORDER BY visitor_count DESC NULLS LAST, poi_id LIMIT 1
);
SELECT poi_name, count(DISTINCT author_key) AS author_count, round(distance_m) AS distance_m, lat, lon, poi_id
FROM mentions_near(getvariable('centre').lat, getvariable('centre').lon, 500)
WHERE created_at >= local_midnight(getvariable('first_day'))
GROUP BY ALL
ORDER BY author_count DESC, poi_id
LIMIT 20
