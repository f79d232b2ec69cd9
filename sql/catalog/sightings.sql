-- checkins -> sightings: each distinct place text and point, cut into name, handle, locality and address.
--     NAME[ - @handle][ for EVENT][ (LOCALITY)| in LOCALITY]
-- Names hold brackets, " in " and " for " too, so each cut needs the evidence of other check-ins.
CREATE TABLE place_texts AS
SELECT row_number() OVER () AS sighting, place, form, is_exact, spot_lat AS lat, spot_lon AS lon, count(*) AS visits
FROM checkins
GROUP BY place, form, is_exact, spot_lat, spot_lon;

CREATE TABLE endings AS
WITH texts AS (
    SELECT DISTINCT place, form, regexp_replace(place, '\)\.$', ')') AS text
    FROM place_texts
    WHERE form IN ('at', 'shout')
),
cuts AS (
    SELECT place, form, text, ends_with(text, ')') AS is_bracket, unnest(
        CASE WHEN ends_with(text, ')')
            THEN regexp_extract(text, '^(.+) \(((?:[^()]|\([^()]*\))+)\)$', ['head', 'tail'])
            ELSE regexp_extract(text, '^(.+) in ([^()]+)$', ['head', 'tail'])
        END
    )
    FROM texts
    WHERE ends_with(text, ')') OR contains(text, ' in ')
)
FROM cuts WHERE tail <> '';

CREATE TABLE located_texts AS
WITH shared_tails AS (
    -- Only "I'm at" puts a locality in brackets: after a comment, brackets belong to the name.
    SELECT tail, is_bracket
    FROM endings
    GROUP BY ALL
    HAVING count(DISTINCT head) FILTER (form = 'at' OR NOT is_bracket)
        >= greatest(3, 10 * count(*) FILTER (form = 'shout' AND is_bracket))
),
whole_names AS (
    SELECT head AS text FROM endings
    UNION
    SELECT text FROM endings WHERE form = 'shout' AND is_bracket
),
localities AS (
    SELECT *, is_bracket AND regexp_matches(tail, '^\d+\S* \pL.*,|,.*\pL{3}.*, \pL{3}') AS has_address
    FROM endings
    WHERE (form = 'at' OR NOT is_bracket)
        AND (
            regexp_matches(tail, '\pL{3}.*, [A-Z]{2}$')
            OR text NOT IN (FROM whole_names) AND (
                (tail, is_bracket) IN (SELECT (tail, is_bracket) FROM shared_tails)
                OR regexp_matches(tail, '^[^a-z].*\pL{2}.*, \pL[^,\d]+$')
                OR is_bracket AND regexp_matches(tail, '^\d+\S* \pL.* \pL')
            )
        )
)
SELECT
    place, form, head,
    CASE WHEN has_address OR regexp_matches(tail, '^\d')
        THEN regexp_replace(tail, ', [^,]+(, [A-Z]{2})?$', '') END AS address,
    CASE WHEN has_address THEN regexp_extract(tail, ', ([^,]+(, [A-Z]{2})?)$', 1)
        WHEN NOT regexp_matches(tail, '^\d') THEN tail END AS locality
FROM localities;

CREATE TABLE sightings AS
WITH labelled AS (
    SELECT *, regexp_replace(coalesce(head, place), '\s+', ' ', 'g') AS label
    FROM place_texts LEFT JOIN located_texts USING (place, form)
),
titled AS MATERIALIZED (
    SELECT
        *,
        CASE WHEN contains(label, ' - @')
            THEN nullif(regexp_extract(label, '. - @(\w+)(?: for .+)?$', 1), '') END AS handle,
        CASE WHEN handle IS NULL THEN label ELSE regexp_replace(label, ' - @\w+(?: for .+)?$', '') END AS title,
        CASE WHEN handle IS NULL AND contains(title, ' for ')
            THEN regexp_extract(title, '^(.+) for ', 1) END AS before_last,
        CASE WHEN before_last IS NOT NULL THEN split_part(title, ' for ', 1) END AS before_first,
        hash(lat, lon) AS point
    FROM labelled
),
hosts AS MATERIALIZED (
    -- An event's venue is seen on its own at that point, or with another event.
    SELECT title AS host, point FROM titled
    UNION
    SELECT before_last, point FROM titled WHERE before_last IS NOT NULL GROUP BY ALL HAVING count(DISTINCT title) > 1
)
SELECT
    sighting, is_exact, lat, lon, visits, handle, address, locality,
    coalesce(early.host, late.host, title) AS name
FROM titled
LEFT JOIN hosts AS early ON early.host = before_first AND early.point = titled.point
LEFT JOIN hosts AS late ON late.host = before_last AND late.point = titled.point;

-- Instagram cuts long names. One is completed from the commonest name nearby that begins with it, or dropped.
CREATE TABLE completions AS
WITH cut AS (
    SELECT sighting, rtrim(name, '… ') AS start, unnest(cells_around(lat, lon, 500)) AS cell
    FROM sightings
    WHERE ends_with(name, '…')
),
whole AS (
    SELECT name, cell(lat, lon, 500) AS cell, sum(visits) AS visits
    FROM (SELECT name, lat, lon, visits FROM sightings UNION ALL SELECT name, lat, lon, 1 FROM venues)
    WHERE NOT ends_with(name, '…')
    GROUP BY ALL
)
SELECT sighting, commonest(name, visits) AS name
FROM cut JOIN whole ON cut.cell = whole.cell AND left(start, 6) = left(name, 6) AND starts_with(name, start)
GROUP BY sighting;

UPDATE sightings SET name = completions.name FROM completions WHERE completions.sighting = sightings.sighting;
DELETE FROM sightings WHERE ends_with(name, '…') OR length(name) > 200;

-- When a tweet would be too long, Foursquare keeps only the handle of "NAME - @handle". That is often an
-- owner's, so the name is taken from the check-ins at the same point.
UPDATE sightings SET name = signed.name, handle = signed.handle
FROM (
    SELECT handle, lat, lon, commonest(name, visits) AS name
    FROM sightings
    WHERE handle IS NOT NULL AND lat IS NOT NULL
    GROUP BY ALL
) AS signed
WHERE sightings.name = '@' || signed.handle AND sightings.lat = signed.lat AND sightings.lon = signed.lon;

CREATE TABLE name_counts AS
SELECT name, sum(visits)::BIGINT AS visits
FROM (SELECT name, visits FROM sightings UNION ALL SELECT name, 1 FROM venues)
GROUP BY name;

-- Enough names to learn from how the city spells them.
CREATE TABLE typical_names AS
FROM (FROM name_counts ORDER BY visits DESC, md5_number_lower(name) LIMIT 200000) ORDER BY name;

-- A city that holds a fair share of the venues ends handles and names: "…Nyc", "… Singapore".
CREATE TABLE cities AS
SELECT split_part(locality, ',', 1) AS city, count(*) AS sightings,
    count(*) >= 0.03 * sum(count(*)) OVER () AS is_main
FROM sightings
WHERE locality IS NOT NULL
GROUP BY city
ORDER BY sightings DESC, city;

INSERT INTO cities SELECT city, 20, true FROM home_city ANTI JOIN cities USING (city);
