-- records, record_profiles -> drafts: every merged profile, with the reason if it is to be left out.
CREATE TABLE members AS
SELECT * FROM records JOIN record_sites USING (record) JOIN site_profiles USING (site);

CREATE TABLE profile_visits AS
SELECT profile, visits.* FROM visits JOIN members USING (record);

CREATE TABLE activity AS
SELECT
    profile,
    count(*) AS visits,
    count_authors(author_id) AS authors,
    count(comment) AS comments,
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
    SELECT profile, site, lat, lon, bool_or(is_exact) AS is_exact, round(sum(weight), 6) AS weight
    FROM members
    WHERE lat IS NOT NULL
    GROUP BY ALL
),
main_points AS (
    SELECT profile, unnest(arg_min({site: site, lat: lat, lon: lon, is_exact: is_exact}, (NOT is_exact, -weight, lat, lon)))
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
        bool_or(members.site = main_points.site) IS true AS is_at_main_point,
        round(sum(weight * CASE WHEN has_handle THEN 0.1 WHEN readable IN (lower(readable), upper(readable)) THEN 0.5 ELSE 1 END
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
        commonest(category, weight) AS category,
        commonest(address, is_listed::INT * 1e9 + weight) AS address,
        commonest(locality, weight) AS locality,
        bool_or(category_class = 'home') IS true AS is_listed_home
    FROM members
    GROUP BY profile
)
SELECT
    titles.*, facts.* EXCLUDE (profile),
    coalesce(phone_points.lat, main_points.lat) AS lat,
    coalesce(phone_points.lon, main_points.lon) AS lon,
    coalesce(visits, 0) AS visits, coalesce(authors, 0) AS authors, coalesce(comments, 0) AS comments, lifetime,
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
        locality, lat, lon, visits, authors
    FROM records
    WHERE locality IS NOT NULL
),
centres AS MATERIALIZED (
    SELECT
        town, commonest(name, visits) AS name, count(*) AS venues, sum(visits) AS visits, sum(authors) AS authors,
        median(lat) AS lat, median(lon) AS lon, 111200 * mad(lat) AS spread_m
    FROM addressed
    GROUP BY town
),
surroundings AS (
    SELECT own.town, avg((other.venues > 4 * own.venues)::INT) AS larger_share
    FROM (SELECT *, unnest(cells_around(lat, lon, 1000)) AS cell FROM centres) AS own
    JOIN addressed ON own.cell = cell(addressed.lat, addressed.lon, 1000)
    JOIN centres AS other ON other.town = addressed.town
    WHERE distance_m(own.lat, own.lon, addressed.lat, addressed.lon) <= 1000
    GROUP BY own.town
)
SELECT *, (larger_share >= 0.1 AND spread_m < 1500) IS true AS is_neighbourhood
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
        regexp_matches(drafts.name, '^[^,\d]+, [A-Z]{2}$') AS has_region,
        -- A bar may be named after a town that lies elsewhere.
        towns.town IS NOT NULL AND (venues >= 3 OR has_region)
            AND coalesce(distance_m(drafts.lat, drafts.lon, towns.lat, towns.lon) < 5000 + 5 * spread_m, true) AS is_town_name
    FROM drafts
    LEFT JOIN towns ON towns.town = replace(regexp_replace(words, '^(the )?((city|town|township|borough|village|state) of )?| (township|borough)$', '', 'g'), ' ', '')
)
SELECT
    *,
    CASE
        WHEN is_listed_home OR is_home_name AND is_business IS NOT true THEN 'home'
        WHEN is_homely_name(words, name) AND NOT is_listed AND (authors < 6 OR visits > 5 * authors) THEN 'home'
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
        WHEN words IN (FROM regions) OR regexp_matches(words, '^(city|town|township|borough|state|county) of |^(\S+ ){1,2}county$') THEN 'locality'
        WHEN is_event_name(words) THEN 'passing'
        -- A crowd that came for a few days and never again, in data that cover months.
        WHEN NOT is_listed AND authors >= 10 AND lifetime < INTERVAL 5 DAY
            AND (SELECT count(DISTINCT created_at::DATE) FROM visits) >= 60 THEN 'passing'
        WHEN has_region AND category_from_name(words) IS NULL THEN 'area'
        ELSE 'venue'
    END AS kind
FROM described;

CREATE TABLE profiles AS
WITH kept AS MATERIALIZED (
    SELECT * FROM classified
    WHERE kind IN ('venue', 'area', 'street')
        -- Check-ins with no point at a name that several places bear belong to one of those, not to a new one.
        AND (lat IS NOT NULL OR is_listed OR match_key NOT IN (SELECT match_key FROM classified WHERE lat IS NOT NULL))
),
brands AS MATERIALIZED (
    SELECT
        match_key AS brand_key,
        commonest(name, authors + 1 - 1e6 * contains(name, '(')::INT) AS chain,
        mode(category ORDER BY category) AS category,
        count(*) AS branches
    FROM kept
    WHERE kind = 'venue' AND NOT is_wide_name(words) AND NOT regexp_matches(words, '^(gate|terminal|platform|track|pier|blk|block) | subway ')
    GROUP BY match_key
    HAVING count(*) > 1 AND max(authors + 1) < 0.95 * sum(authors + 1)
)
SELECT
    profile,
    CASE WHEN kind = 'area' THEN regexp_replace(name, ', [A-Z]{2}$', '') ELSE name END AS name,
    words, match_key, address, lat, lon, kind, locality, visits, authors, comments, is_listed,
    coalesce(kept.category, CASE kind WHEN 'area' THEN 'Neighborhood' WHEN 'street' THEN 'Road' END,
        own.category, category_from_name(words), parent.category) AS category,
    CASE WHEN kind = 'venue' THEN coalesce(parent.chain, own.chain) END AS chain
FROM kept
LEFT JOIN brands AS own ON own.brand_key = kept.match_key
LEFT JOIN brands AS parent ON parent.brand_key = kept.brand_key AND parent.branches >= 3;

CREATE TABLE spellings AS
SELECT DISTINCT profile, name, readable, name_key FROM members SEMI JOIN profiles USING (profile);
