-- records, record_sites -> same_place: the pairs of sites that are one venue with several points.
-- A site joins at most one other, and only a weightier one, so no stray record can tie two branches together.
CREATE TABLE sites AS
SELECT
    site,
    unnest(arg_min({lat: lat, lon: lon}, (-weight, record))),
    bool_or(is_exact) AS is_exact,
    bool_or(is_listed) AS is_listed,
    sum(visits) AS visits,
    round(sum(weight), 6) AS weight,
    min(first_at) AS first_at,
    max(last_at) AS last_at,
    min(nullif(regexp_extract(address, '^\d+'), '')) AS house_number,
    min(address) AS address,
    min(locality) AS locality,
    count(category) > 0 AS has_category,
    bool_or(is_home_name) AS has_home_name,
    bool_or(category_class = 'home') IS true AS is_listed_home,
    bool_or(category_class = 'outdoors') IS true AS is_outdoors,
    bool_or(category_class = 'business') IS true AS is_business,
    bool_or(category_class = 'area') AS is_area,
    bool_or(CASE WHEN is_listed THEN is_landmark(category, readable) OR regexp_matches(words, '\S \S+ market$') END)
        IS true AS is_landmark,
    bool_or(category_class IN ('area', 'locality', 'street', 'outdoors')) IS true AS is_region,
    row_number() OVER (ORDER BY bool_or(is_exact) DESC, round(sum(records.weight), 6) DESC, site) AS rank
FROM records JOIN record_sites USING (record)
GROUP BY site;

CREATE TABLE site_names AS
WITH keys AS (
    SELECT site, match_key, max(qualifier) AS qualifier, min(words) AS words
    FROM records JOIN record_sites USING (record)
    GROUP BY ALL
),
named AS (FROM keys JOIN sites USING (site)),
spread AS (
    SELECT
        match_key,
        bool_or(
            is_region OR is_wide_name(words) OR is_area_name(words) OR is_street_name(words)
                OR words IN (SELECT words FROM area_names)
        ) AS has_wide_name,
        count(DISTINCT cell(lat, lon, 250)) FILTER (is_exact) >= 3 AND max(weight) < 0.7 * sum(weight) AS is_common
    FROM (FROM named QUALIFY count(*) OVER (PARTITION BY match_key) > 1)
    GROUP BY match_key
)
SELECT
    *, has_wide_name AND NOT is_business AS is_wide, is_common AND NOT is_wide AS is_chain,
    CASE WHEN has_wide_name THEN 2500 WHEN is_common THEN 400 ELSE 1500 END AS reach_m
FROM named JOIN spread USING (match_key);

CREATE TABLE same_place AS
WITH pairs AS (
    SELECT
        a, b,
        distance_m(a.lat, a.lon, b.lat, b.lon) AS distance_m,
        (a.first_at < b.last_at AND b.first_at < a.last_at) IS true AS is_concurrent,
        a.is_listed AND b.is_listed AS are_listed
    FROM (SELECT *, unnest(cells_around(lat, lon, reach_m)) AS cell FROM site_names) AS a
    JOIN (SELECT *, cell(lat, lon, reach_m) AS cell FROM site_names) AS b
        ON a.match_key = b.match_key AND a.cell = b.cell AND b.rank < a.rank
    WHERE (a.qualifier = b.qualifier OR a.qualifier = '' OR b.qualifier = '') AND (a.is_area = b.is_area) IS NOT false
),
located AS (
    SELECT a.site AS one, arg_min(b.site, (NOT b.is_exact, CASE WHEN a.is_chain THEN distance_m END, b.rank)) AS other
    FROM pairs
    WHERE distance_m <= CASE
        -- The homes around a restaurant called Home are not it, and a home named after a landmark is not that.
        WHEN a.has_home_name AND (a.is_business OR b.is_business) THEN 30
        WHEN (a.is_listed_home OR b.is_listed_home) AND (are_listed OR b.weight > 20) THEN 30
        -- A phone's point is anywhere near the venue.
        WHEN NOT a.is_exact THEN a.reach_m
        -- "City Park (Long Meadow)" is a part of the park, and "City Airport (CTY)" is the airport.
        WHEN a.qualifier <> b.qualifier AND length(a.qualifier) > 4 THEN 100
        -- Each town has its Memorial Park.
        WHEN a.is_outdoors AND b.is_outdoors THEN 500
        WHEN a.is_wide AND b.is_wide THEN a.reach_m
        WHEN (a.is_landmark OR b.is_landmark) AND NOT (a.is_chain AND is_concurrent) THEN 400
        WHEN are_listed AND (a.house_number <> b.house_number OR is_concurrent) THEN 40
        -- A list with categories is a kept one, and seldom has a place twice.
        WHEN are_listed THEN CASE WHEN a.has_category AND b.has_category THEN 60 WHEN a.is_chain THEN 90 ELSE 200 END
        -- Two points in use at the same time are two branches; one after the other, a pin that was moved.
        WHEN a.is_chain THEN CASE WHEN is_concurrent THEN 40 ELSE 150 END
        -- A little-used copy of a well-known place.
        WHEN a.weight < 0.1 * b.weight AND NOT a.is_listed AND NOT b.is_business THEN 1500
        WHEN is_concurrent AND a.weight >= 0.1 * b.weight THEN 100
        ELSE 400
    END
    GROUP BY a.site
),
anchors AS (
    -- What has no point joins the only place of its name, or the one that dwarfs the others.
    SELECT match_key, arg_min(site, rank) AS site, max(weight) >= 0.7 * sum(weight) OR count(*) = 1 AS is_clear
    FROM site_names
    WHERE lat IS NOT NULL AND site NOT IN (SELECT one FROM located)
    GROUP BY match_key
),
unlocated AS (
    SELECT
        named.site AS one,
        CASE WHEN is_clear AND NOT has_home_name AND NOT (is_listed AND address IS NOT NULL) THEN anchors.site
            WHEN address IS NULL AND locality IS NULL THEN arg_min(named.site, rank) OVER (PARTITION BY match_key)
            ELSE arg_min(named.site, rank) OVER (PARTITION BY match_key, address, locality) END AS other
    FROM site_names AS named LEFT JOIN anchors USING (match_key)
    WHERE lat IS NULL
)
FROM located UNION ALL FROM unlocated;

DROP TABLE sites;
DROP TABLE site_names;
