-- classified -> profiles: the places that are kept, each with its chain and category.
CREATE TABLE profiles AS
WITH kept AS MATERIALIZED (
    SELECT *, count(*) OVER (PARTITION BY name) AS spelt_alike,
        authors > 0 OR category IS NOT NULL OR address IS NOT NULL AS is_attested
    FROM classified
    WHERE kind IN ('venue', 'area', 'street')
        -- Check-ins with no point at a name that several places bear belong to one of those, not to a new one.
        AND (lat IS NOT NULL OR is_listed
        OR match_key NOT IN (SELECT match_key FROM classified WHERE lat IS NOT NULL))
),
brands AS MATERIALIZED (
    SELECT
        match_key AS brand_key,
        arg_min(name, (contains(name, '('), -spelt_alike, length(words), -authors, name)) AS chain,
        mode(category ORDER BY category) AS category,
        count(*) AS branches
    FROM (FROM kept SEMI JOIN (SELECT match_key FROM kept GROUP BY ALL HAVING count(*) > 1) USING (match_key))
    WHERE kind = 'venue' AND (is_business OR NOT is_wide_name(words)) AND NOT is_landmark(NULL, words)
        AND NOT regexp_matches(words, '^(gate|terminal|platform|track|pier|blk|block) |\w subway | station$')
    GROUP BY match_key
    -- Copies of one place with wrong points are few, or close together, or hardly visited.
    HAVING max(authors + 1) < 0.95 * sum(authors + 1) AND count(*) > 1
        AND (count(*) > 4 OR max(authors) < 5
        OR count(*) FILTER (is_attested) > 1)
        AND (count(*) > 2 OR count(address) = 2 OR distance_m(min(lat), min(lon), max(lat), max(lon)) > 100)
        -- So is a visited place whose only far-flung namesakes are bare names on a list.
        AND NOT (sum(authors) >= 3 AND count(*) <= 12 AND NOT bool_and(is_attested) AND coalesce(distance_m(
            min(lat) FILTER (is_attested), min(lon) FILTER (is_attested),
            max(lat) FILTER (is_attested), max(lon) FILTER (is_attested)) < 1000, false))
),
tenants AS (
    -- "WeWork Elm Park" is no park: a name that ends in a neighbour's says what it is before that.
    SELECT tenant.profile, min(trim(tenant.words[:-length(host.words) - 1])) AS own_words
    FROM (
        SELECT profile, words, lat, lon, unnest([regexp_extract(words, ' (\S+ \S+)$', 1),
            regexp_extract(words, ' (\S+ \S+ \S+)$', 1)]) AS ending
        FROM kept
        WHERE category IS NULL
    ) AS tenant
    JOIN (FROM kept QUALIFY count(*) OVER (PARTITION BY words) <= 3) AS host ON host.words = tenant.ending
    WHERE distance_m(tenant.lat, tenant.lon, host.lat, host.lon) <= 1000
        AND (is_wide_name(host.words) OR regexp_matches(host.words, ' (station|mall|building|tower|stadium|arena|market)$'))
    GROUP BY tenant.profile
),
beginnings AS (
    SELECT
        profile, category, words, brand_key AS own_brand_key,
        unnest([brand_key] || [array_to_string(parts[:count], '') FOR count IN [1, 2, 3]]) AS brand_key
    FROM (SELECT *, string_split(regexp_replace(words, '\b(the|and) ', '', 'g'), ' ') AS parts FROM kept)
    WHERE kind = 'venue'
),
parents AS (
    -- "Starbucks @ Plaza" is a Starbucks, and so is "Starbucks Plaza" unless it is another sort of place.
    SELECT profile, unnest(arg_max({chain: chain, category: brands.category}, (branches, brand_key)))
    FROM beginnings JOIN brands USING (brand_key)
    WHERE branches >= 3 AND (
        brand_key = own_brand_key OR brands.category = coalesce(beginnings.category, category_from_name(words),
            brands.category)
    )
    GROUP BY profile
)
SELECT
    profile,
    CASE WHEN kind = 'area' THEN regexp_replace(name, ', [A-Z]{2}$', '') ELSE name END AS name,
    words, match_key, address, lat, lon, kind, locality, visits, authors, is_listed, record_count,
    coalesce(kept.category, CASE kind WHEN 'area' THEN 'Neighborhood' WHEN 'street' THEN 'Road' END,
        own.category, category_from_name(coalesce(own_words, words)), parents.category) AS category,
    CASE WHEN kind = 'venue' THEN coalesce(parents.chain, own.chain) END AS chain
FROM kept
LEFT JOIN brands AS own ON own.brand_key = kept.match_key
LEFT JOIN parents USING (profile)
LEFT JOIN tenants USING (profile);

-- Guessed aliases are seven for each name. In a list of a whole region they would be mostly noise and take gigabytes, so
-- they go to the 150,000 places likeliest to be named: the visited, the notable, and then the central.
CREATE TABLE spellings AS
WITH centre AS (SELECT median(lat) AS centre_lat, median(lon) AS centre_lon FROM profiles),
notable AS (SELECT profile FROM members JOIN listings USING (record)
    WHERE wikidata IS NOT NULL OR coalesce(visitor_count, visit_count, rating_count, tip_count) >= 10),
guessed AS (
    SELECT profile
    FROM profiles, centre
    ORDER BY authors DESC, kind = 'area' OR profile IN (FROM notable) OR is_landmark(category, name) DESC,
        distance_m(lat, lon, centre_lat, centre_lon), profile
    LIMIT 150000
)
SELECT DISTINCT profile, members.name, readable, name_key, profiles.authors >= 10 AS is_popular,
    profile IN (FROM guessed) AS is_guessed
FROM members JOIN profiles USING (profile);
