-- sightings, venues, name_parts -> records (a name at a point, or a row of a venue list), and
-- same_spot: the pairs of records that are one venue at one spot.
CREATE TABLE sighting_records AS
SELECT sighting, dense_rank() OVER (ORDER BY name, is_exact, lat, lon, CASE WHEN lat IS NULL
    THEN locality END) AS record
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
    (SELECT count(*) FROM sightings)
        + row_number() OVER (ORDER BY name, lat, lon, venue_id, address, category) AS record,
    *
FROM venues;

CREATE TABLE records AS
WITH activity AS (
    SELECT record, count(*) AS visits, count_authors(author_id) AS authors, min(created_at) AS first_at,
        max(created_at) AS last_at
    FROM visits
    GROUP BY record
),
seen AS (
    SELECT
        record, min(name) AS name, min(lat) AS lat, min(lon) AS lon, bool_and(is_exact) AS is_exact,
        false AS is_listed, commonest(address, visits) AS address, commonest(locality, visits) AS locality,
        commonest(handle, visits) AS handle
    FROM sightings JOIN sighting_records USING (sighting)
    GROUP BY record
),
both_sources AS (
    FROM seen JOIN activity USING (record)
    UNION ALL BY NAME
    SELECT record, name, lat, lon, lat IS NOT NULL AS is_exact, true AS is_listed, address, category, venue_id,
        0 AS visits, 0 AS authors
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
WITH twins AS MATERIALIZED (
    SELECT *, min(record) OVER (PARTITION BY match_key, qualifier, lat, lon) AS first_twin FROM records WHERE is_exact
),
placed AS MATERIALIZED (
    SELECT
        record, lat, lon, match_key, stem, qualifier, is_listed, is_home_name, category_class, words,
        -- Spellings of one name begin alike, which keeps a mall's hundreds of shops from all being compared.
        CASE WHEN count(*) OVER (PARTITION BY left(stem, 5), cell(lat, lon, 60)) < 200
            THEN left(stem, 5) ELSE stem END AS start,
        regexp_replace(match_key, '\D', '', 'g') AS numbers
    FROM twins
    QUALIFY row_number() OVER (PARTITION BY first_twin, is_listed ORDER BY record) = 1
),
pairs AS (
    SELECT a, b, distance_m(a.lat, a.lon, b.lat, b.lon) AS distance_m
    FROM (SELECT *, unnest(cells_around(lat, lon, 60)) AS cell FROM placed) AS a
    JOIN (SELECT *, cell(lat, lon, 60) AS cell FROM placed) AS b
        ON a.cell = b.cell AND a.start = b.start AND a.numbers = b.numbers AND a.record < b.record
    WHERE distance_m <= 60
)
SELECT record AS one, first_twin AS other FROM twins WHERE record <> first_twin
UNION ALL
SELECT a.record, b.record
FROM pairs
WHERE CASE
    -- A suburb is not the pub or the station that is named after it.
    WHEN (a.category_class = 'area') <> (b.category_class = 'area') THEN false
    -- "23rd St (6)" and "23rd St (N/R)".
    WHEN a.qualifier <> b.qualifier AND a.qualifier <> '' AND b.qualifier <> ''
        THEN a.match_key = b.match_key AND distance_m <= 2
    WHEN a.match_key = b.match_key THEN distance_m <= 30
    WHEN a.is_home_name OR b.is_home_name OR a.category_class = 'area' OR b.category_class = 'area' THEN false
    -- "Raoul's" and "Raoul's Restaurant", unless a list knows both.
    WHEN a.stem = b.stem THEN distance_m <= 30 AND NOT (a.is_listed AND b.is_listed AND a.category_class IS NOT NULL)
        AND (starts_with(a.match_key, b.match_key) OR starts_with(b.match_key, a.match_key))
    -- One slip of the keyboard, but not "Terminal A" and "Terminal B".
    ELSE distance_m <= 30 AND least(length(a.match_key), length(b.match_key)) >= 8
        AND damerau_levenshtein(a.match_key, b.match_key) <= 1
        AND NOT regexp_matches(a.words || ' ' || b.words, '\b([a-z]|i+)\b')
END;

DROP TABLE venues;
DROP TABLE name_parts;
DROP TABLE name_counts;
