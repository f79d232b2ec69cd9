-- sightings, venues, name_parts -> records (a name at a point, or a row of a venue list), and
-- same_spot: the pairs of records that are one venue at one spot.
CREATE TABLE sighting_records AS
SELECT sighting, dense_rank() OVER (ORDER BY name, is_exact, lat, lon, CASE WHEN lat IS NULL THEN locality END) AS record
FROM sightings;

CREATE TABLE visits AS
SELECT record, sighting, tweet_id, author_id, created_at, comment, checkins.lat, checkins.lon
FROM checkins
JOIN place_texts AS texts
    ON (checkins.place, checkins.form, checkins.is_exact) = (texts.place, texts.form, texts.is_exact)
    AND spot_lat IS NOT DISTINCT FROM texts.lat AND spot_lon IS NOT DISTINCT FROM texts.lon
JOIN sighting_records USING (sighting);

CREATE TABLE listings AS
SELECT
    (SELECT count(*) FROM sightings) + row_number() OVER (ORDER BY name, lat, lon, venue_id, address, category) AS record,
    *
FROM venues;

CREATE TABLE records AS
WITH activity AS (
    SELECT record, count(*) AS visits, count_authors(author_id) AS authors, min(created_at) AS first_at, max(created_at) AS last_at
    FROM visits
    GROUP BY record
),
seen AS (
    SELECT
        record, min(name) AS name, min(lat) AS lat, min(lon) AS lon, bool_and(is_exact) AS is_exact, false AS is_listed,
        commonest(address, visits) AS address, commonest(locality, visits) AS locality, commonest(handle, visits) AS handle
    FROM sightings JOIN sighting_records USING (sighting)
    GROUP BY record
),
both_sources AS (
    FROM seen JOIN activity USING (record)
    UNION ALL BY NAME
    SELECT record, name, lat, lon, lat IS NOT NULL AS is_exact, true AS is_listed, address, category, venue_id, 0 AS visits, 0 AS authors
    FROM listings
),
names AS (
    SELECT *, is_home_name(words, readable) AS is_home_name, regexp_matches(name, '(^|\W)@\w') AS has_handle
    FROM name_parts
    WHERE match_key <> ''
)
SELECT
    *,
    category_class(category) AS category_class,
    -- Visitors count for more than visits, and a list's record for as much as two visitors.
    authors + ln(1 + visits) + 2 * is_listed::INT AS weight
FROM both_sources JOIN names USING (name);

CREATE TABLE same_spot AS
WITH placed AS MATERIALIZED (
    SELECT *, cell(lat, lon, 60) AS cell, hash(round(lat, 5), round(lon, 5)) AS point FROM records WHERE is_exact
),
near AS (
    -- Spellings of one name begin alike, which keeps a mall's hundreds of shops from all being compared.
    SELECT a.record AS record_a, b.record AS record_b
    FROM (SELECT record, left(stem, 5) AS start, unnest(cells_around(lat, lon, 60)) AS cell FROM placed) AS a
    JOIN placed AS b ON a.cell = b.cell AND a.start = left(b.stem, 5) AND a.record < b.record
),
quiet_points AS (
    -- A point with many names is a building's, or a geocoder's fallback, and says nothing about sameness.
    SELECT point FROM placed GROUP BY point HAVING count(DISTINCT match_key) BETWEEN 2 AND 4
),
on_point AS (
    SELECT a.record AS record_a, b.record AS record_b
    FROM placed AS a JOIN quiet_points USING (point) JOIN placed AS b USING (point)
    WHERE a.record < b.record
),
pairs AS (
    SELECT
        a, b,
        distance_m(a.lat, a.lon, b.lat, b.lon) AS distance_m,
        a.point IN (FROM quiet_points) AND a.point = b.point AS is_same_point,
        a.is_listed AND b.is_listed AS are_listed,
        a.qualifier <> b.qualifier AND a.qualifier <> '' AND b.qualifier <> ''
            OR regexp_replace(a.match_key, '\D', '', 'g') <> regexp_replace(b.match_key, '\D', '', 'g') AS is_numbered_apart,
        -- Two names that each have several check-ins, the second beginning when the first stops.
        least(a.visits, b.visits) >= 2 AND a.visits + b.visits >= 8
            AND (a.last_at < b.first_at OR b.last_at < a.first_at) AS is_succession,
        a.first_at < b.last_at AND b.first_at < a.last_at AS is_concurrent
    FROM (FROM near UNION FROM on_point) AS candidates
    JOIN placed AS a ON a.record = record_a
    JOIN placed AS b ON b.record = record_b
)
SELECT a.record AS one, b.record AS other
FROM pairs
WHERE CASE
    WHEN a.match_key = b.match_key THEN distance_m <= CASE WHEN is_numbered_apart THEN 2 ELSE 30 END
    WHEN a.is_home_name OR b.is_home_name THEN false
    WHEN is_same_point AND NOT are_listed AND (
        is_succession
        OR lower(a.name) = '@' || lower(b.handle) OR lower(b.name) = '@' || lower(a.handle)
        OR is_concurrent IS NOT true AND NOT is_numbered_apart AND (
            contains(a.stem, b.stem) OR contains(b.stem, a.stem) OR jaro_winkler_similarity(a.stem, b.stem) >= 0.88
        )
    ) THEN true
    WHEN is_numbered_apart THEN false
    WHEN a.stem = b.stem THEN distance_m <= 60 AND (
        starts_with(a.match_key, b.match_key) OR starts_with(b.match_key, a.match_key) OR NOT are_listed AND distance_m <= 30
    ) AND NOT coalesce(a.category_class = 'area' OR b.category_class = 'area', false)
    ELSE distance_m <= 30 AND least(length(a.match_key), length(b.match_key)) >= 8
        AND damerau_levenshtein(a.match_key, b.match_key) <= 1 AND right(a.words, 2) NOT LIKE ' _'
END;
