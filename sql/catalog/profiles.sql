-- records and their groups -> drafts: every merged profile, with the reason if it is to be left out.
CREATE TABLE members AS
SELECT * FROM records JOIN record_sites USING (record) JOIN site_places USING (site) JOIN place_profiles USING (place);

CREATE TABLE profile_visits AS
SELECT profile, visits.* FROM visits JOIN members USING (record);

CREATE TABLE activity AS
SELECT
    profile,
    count(*) AS visits,
    count_authors(author_id) AS authors,
    max(created_at) - min(created_at) AS lifetime
FROM profile_visits
GROUP BY profile;

-- The privacy threshold comes first: nothing below sees a place that too few people went to.
DELETE FROM members WHERE profile NOT IN (
    SELECT profile FROM activity WHERE authors >= getvariable('min_authors')
    UNION
    SELECT profile FROM members WHERE is_listed
);

CREATE TABLE drafts AS
WITH points AS (
    SELECT profile, lat, lon, bool_or(is_exact) AS is_exact, round(sum(weight), 6) AS weight,
        round(sum(sum(members.weight)) OVER (PARTITION BY site), 6) AS site_weight
    FROM members
    WHERE lat IS NOT NULL
    GROUP BY profile, site, lat, lon
),
main_points AS (
    SELECT profile, unnest(arg_min({lat: lat, lon: lon, is_exact: is_exact}, (NOT is_exact, -site_weight, -weight, lat, lon)))
    FROM points
    GROUP BY profile
),
phone_points AS (
    SELECT profile, median(profile_visits.lat) AS lat, median(profile_visits.lon) AS lon
    FROM profile_visits JOIN main_points USING (profile)
    WHERE NOT is_exact
    GROUP BY profile
),
spellings AS (
    -- The name comes from the main point, and a written name beats a handle unless it is rare.
    SELECT
        profile, readable, min(words) AS words, min(match_key) AS match_key, min(brand_key) AS brand_key,
        bool_or(is_home_name) AS is_home_name,
        bool_or(distance_m(members.lat, members.lon, main_points.lat, main_points.lon) <= 30) IS true AS is_at_main_point,
        round(sum(weight * CASE WHEN has_handle THEN 0.03 WHEN readable IN (lower(readable), upper(readable)) THEN 0.5 ELSE 1 END
            + 3 * is_listed::INT), 6) AS weight
    FROM members LEFT JOIN main_points USING (profile)
    GROUP BY profile, readable
),
titles AS (
    SELECT profile, unnest(arg_min(
        {name: readable, words: words, match_key: match_key, brand_key: brand_key, is_home_name: is_home_name},
        (NOT is_at_main_point, -weight, readable)
    ))
    FROM spellings
    GROUP BY profile
),
facts AS (
    SELECT
        profile,
        bool_or(is_listed) AS is_listed,
        arg_min(category, (members.match_key <> titles.match_key, readable <> titles.name, category)) AS category,
        commonest(address, is_listed::INT * 1e9 + weight) AS address,
        commonest(locality, weight) AS locality,
        bool_or(category_class = 'home') IS true AS is_listed_home
    FROM members JOIN titles USING (profile)
    GROUP BY profile
)
SELECT
    titles.*, facts.* EXCLUDE (profile),
    coalesce(phone_points.lat, main_points.lat) AS lat,
    coalesce(phone_points.lon, main_points.lon) AS lon,
    coalesce(visits, 0) AS visits, coalesce(authors, 0) AS authors, lifetime,
    category_class(category) AS category_class
FROM titles
JOIN facts USING (profile)
LEFT JOIN main_points USING (profile)
LEFT JOIN phone_points USING (profile)
LEFT JOIN activity USING (profile);

-- Every locality that check-ins give. It is a neighbourhood if it is small and the venues around it often
-- give a larger locality instead, which those of a town seldom do.
CREATE TABLE towns AS
WITH addressed AS MATERIALIZED (
    SELECT split_part(locality, ',', 1) AS name, lower(regexp_replace(split_part(locality, ',', 1), '[^\pL\pN]', '', 'g')) AS town,
        split_part(locality, ', ', 2) AS region, lat, lon, visits, authors
    FROM records
    WHERE locality IS NOT NULL
),
centres AS MATERIALIZED (
    SELECT
        town, commonest(name, visits) AS name, mode(region ORDER BY region) AS region, count(*) AS venues, sum(visits) AS visits, sum(authors) AS authors,
        median(lat) AS lat, median(lon) AS lon, 111200 * mad(lat) AS spread_m
    FROM addressed
    GROUP BY town
),
surroundings AS (
    SELECT own.town, avg((other.venues > own.venues / 2 AND other.spread_m > 1500 AND other.town <> own.town
        AND (other.region = own.region OR '' IN (other.region, own.region) AND other.venues > 10 * own.venues))::INT) AS larger_share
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
            AND coalesce(distance_m(drafts.lat, drafts.lon, towns.lat, towns.lon) < 5000 + 5 * spread_m, true) AS is_town_name
    FROM drafts
    LEFT JOIN area_names USING (words)
    LEFT JOIN towns ON towns.town = replace(regexp_replace(words, '^(the )?((city|town|township|borough|village|state) of )?| (township|borough)$', '', 'g'), ' ', '')
)
SELECT
    *,
    CASE
        WHEN is_listed_home OR is_home_name AND is_business IS NOT true THEN 'home'
        WHEN (is_someones_place(name) AND address IS NULL OR is_homely_name(words) AND NOT is_listed)
            AND category IS NULL AND category_from_name(words) IS NULL AND (authors < 6 OR visits > 5 * authors) THEN 'home'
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
            OR regexp_full_match(words, '(city|town|township|borough|state|county) of( \S+){1,2}|(\S+ ){1,2}county') THEN 'locality'
        -- In a list, "… Heights" is as often a block of flats.
        WHEN is_area_name(words) OR regexp_full_match(name, '(\pL+ ){1,2}Heights') AND NOT is_listed THEN 'area'
        WHEN is_event_name(words) THEN 'passing'
        -- A crowd that came for a few days and never again, in data that cover months.
        WHEN NOT is_listed AND authors >= 10 AND lifetime < INTERVAL 5 DAY
            AND (SELECT count(DISTINCT created_at::DATE) FROM visits) >= 60 THEN 'passing'
        WHEN (has_region OR has_namesakes) AND category_from_name(words) IS NULL THEN 'area'
        ELSE 'venue'
    END AS kind
FROM described;

CREATE TABLE profiles AS
WITH kept AS MATERIALIZED (
    SELECT *, count(*) OVER (PARTITION BY name) AS spelt_alike
    FROM classified
    WHERE kind IN ('venue', 'area', 'street')
        -- Check-ins with no point at a name that several places bear belong to one of those, not to a new one.
        AND (lat IS NOT NULL OR is_listed OR match_key NOT IN (SELECT match_key FROM classified WHERE lat IS NOT NULL))
),
brands AS MATERIALIZED (
    SELECT
        match_key AS brand_key,
        arg_min(name, (contains(name, '('), -spelt_alike, length(words), -authors, name)) AS chain,
        mode(category ORDER BY category) AS category,
        count(*) AS branches
    FROM kept
    WHERE kind = 'venue' AND (is_business OR NOT is_wide_name(words))
        AND NOT regexp_matches(words, '^(gate|terminal|platform|track|pier|blk|block) |\w subway | station$')
    GROUP BY match_key
    -- Copies of one place with wrong points are few, or close together, or hardly visited.
    HAVING max(authors + 1) < 0.95 * sum(authors + 1) AND count(*) > 1
        AND (count(*) > 4 OR max(authors) < 5 OR count(*) FILTER (authors > 0 OR category IS NOT NULL OR address IS NOT NULL) > 1)
        AND (count(*) > 2 OR count(address) = 2 OR distance_m(min(lat), min(lon), max(lat), max(lon)) > 100)
),
beginnings AS (
    SELECT profile, category, words, unnest([brand_key] || [
        array_to_string(string_split(regexp_replace(words, '\b(the|and) ', '', 'g'), ' ')[:count], '') FOR count IN [1, 2, 3]
    ]) AS brand_key, brand_key AS own_brand_key
    FROM kept
    WHERE kind = 'venue'
),
parents AS (
    -- "Starbucks @ Plaza" is a Starbucks, and so is "Starbucks Plaza" unless it is another sort of place.
    SELECT profile, unnest(arg_max({chain: chain, category: brands.category}, (branches, brand_key)))
    FROM beginnings JOIN brands USING (brand_key)
    WHERE branches >= 3 AND (
        brand_key = own_brand_key OR brands.category = coalesce(beginnings.category, category_from_name(words), brands.category)
    )
    GROUP BY profile
)
SELECT
    profile,
    CASE WHEN kind = 'area' THEN regexp_replace(name, ', [A-Z]{2}$', '') ELSE name END AS name,
    words, match_key, address, lat, lon, kind, locality, visits, authors, is_listed,
    coalesce(kept.category, CASE kind WHEN 'area' THEN 'Neighborhood' WHEN 'street' THEN 'Road' END,
        own.category, category_from_name(words), parents.category) AS category,
    CASE WHEN kind = 'venue' THEN coalesce(parents.chain, own.chain) END AS chain
FROM kept
LEFT JOIN brands AS own ON own.brand_key = kept.match_key
LEFT JOIN parents USING (profile);

CREATE TABLE spellings AS
SELECT DISTINCT profile, members.name, readable, name_key, profiles.authors >= 10 AS is_popular
FROM members JOIN profiles USING (profile);
