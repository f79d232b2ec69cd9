-- drafts -> classified: what sort of place each is, which decides whether it is kept.

-- Every locality that check-ins give. It is a neighbourhood if it is small and the venues around it often
-- give a larger locality instead, which those of a town seldom do.
CREATE TABLE towns AS
WITH addressed AS MATERIALIZED (
    SELECT
        split_part(locality, ',', 1) AS name, split_part(locality, ', ', 2) AS region,
        lower(regexp_replace(split_part(locality, ',', 1), '[^\pL\pN]', '', 'g')) AS town, lat, lon, visits, authors
    FROM records
    WHERE locality IS NOT NULL
),
centres AS MATERIALIZED (
    SELECT
        town, commonest(name, visits) AS name, mode(region ORDER BY region) AS region, count(*) AS venues,
        sum(visits) AS visits, sum(authors) AS authors,
        median(lat) AS lat, median(lon) AS lon, 111200 * mad(lat) AS spread_m
    FROM addressed
    GROUP BY town
),
surroundings AS (
    SELECT own.town, avg((
        other.town <> own.town AND other.venues > own.venues / 2 AND other.spread_m > 1500
        AND (other.region = own.region OR '' IN (other.region, own.region) AND other.venues > 10 * own.venues)
    )::INT) AS larger_share
    FROM (SELECT *, unnest(cells_around(lat, lon, 1000)) AS cell FROM centres) AS own
    JOIN addressed ON own.cell = cell(addressed.lat, addressed.lon, 1000)
    JOIN centres AS other ON other.town = addressed.town
    WHERE distance_m(own.lat, own.lon, addressed.lat, addressed.lon) <= 1000
    GROUP BY own.town
)
SELECT *, (larger_share >= 0.04 AND spread_m < 1500) IS true AS is_neighbourhood
FROM centres LEFT JOIN surroundings USING (town)
WHERE authors >= getvariable('min_authors');

CREATE TABLE classified AS
WITH regions AS (
    SELECT DISTINCT lower(regexp_extract(locality, ', ([^,]+)$', 1)) AS words FROM records WHERE locality LIKE '%, %'
),
described AS (
    SELECT
        drafts.*, is_neighbourhood,
        category_class = 'business' AS is_business,
        distance_m(drafts.lat, drafts.lon, area_names.lat, area_names.lon) <= 2500 AS has_namesakes,
        regexp_matches(drafts.name, '^([^,\d ]+ ){0,2}[^,\d ]+, [A-Z]{2}$') AS has_region,
        -- A bar may be named after a town that lies elsewhere.
        towns.town IS NOT NULL AND (venues >= 3 OR has_region) AND NOT regexp_matches(drafts.name, '\(.{5,}\)')
            AND coalesce(distance_m(drafts.lat, drafts.lon, towns.lat, towns.lon) < 5000 + 5 * spread_m, true)
            AS is_town_name
    FROM drafts
    LEFT JOIN area_names USING (words)
    LEFT JOIN towns ON towns.town = regexp_replace(
        words, '^(the )?((city|town|township|borough|village|state) of )?| (township|borough)$| ', '', 'g'
    )
)
SELECT
    *,
    CASE
        WHEN is_listed_home OR is_home_name AND is_business IS NOT true THEN 'home'
        WHEN (is_someones_place(name) AND address IS NULL OR is_homely_name(words) AND NOT is_listed)
            AND category IS NULL AND category_from_name(words) IS NULL AND (authors < 6 OR visits > 5 * authors)
            THEN 'home'
        WHEN is_business IS NOT true AND regexp_replace(name, ',.*', '').lower() IN (SELECT lower(city) FROM home_city)
            THEN 'locality'
        WHEN category_class = 'area' THEN 'area'
        WHEN category_class = 'locality' THEN 'locality'
        WHEN category_class = 'passing' THEN 'passing'
        WHEN is_business THEN 'venue'
        WHEN is_generic_name(words) THEN 'generic'
        WHEN category_class = 'street' THEN 'street'
        WHEN is_route_name(words) AND category IS DISTINCT FROM 'Train Station' THEN 'passing'
        WHEN is_street_name(words) AND NOT regexp_matches(name, ' [-@|] |\(') AND category_from_name(words) IS NULL
            AND coalesce(category, 'Other') LIKE 'Other%' THEN 'street'
        WHEN category IS NOT NULL THEN 'venue'
        WHEN is_town_name THEN CASE WHEN is_neighbourhood THEN 'area' ELSE 'locality' END
        WHEN words IN (FROM regions)
            OR regexp_full_match(words, '(city|town|township|borough|state|county) of( \S+){1,2}|(\S+ ){1,2}county')
            THEN 'locality'
        -- In a list, "… Heights" is as often a block of flats.
        WHEN is_area_name(words) OR regexp_full_match(name, '(\pL+ ){1,2}Heights') AND NOT is_listed THEN 'area'
        WHEN is_event_name(words) AND (NOT is_listed OR category_from_name(words) IS NULL) THEN 'passing'
        -- A crowd that came for a few days and never again, in data that cover months.
        WHEN NOT is_listed AND authors >= 10 AND lifetime < INTERVAL 5 DAY
            AND (SELECT count(DISTINCT created_at::DATE) FROM visits) >= 60 THEN 'passing'
        WHEN (has_region OR has_namesakes) AND category_from_name(words) IS NULL THEN 'area'
        ELSE 'venue'
    END AS kind
FROM described;

DROP TABLE drafts;
