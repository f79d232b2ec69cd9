-- The published tables, under the names of their declarations; counts.sql adds the last two.
CREATE TABLE poi_visits AS
SELECT poi_id, tweet_id, author_id, lat IS NOT NULL AS has_point, comment IS NOT NULL AS has_comment
FROM profile_visits JOIN poi_ids USING (profile)
ORDER BY poi_id, tweet_id;

CREATE TABLE listed_profiles AS
SELECT poi_id, listings.* FROM listings JOIN members USING (record) JOIN poi_ids USING (profile);

CREATE TABLE poi_tips AS
SELECT poi_id, tweet_id, author_id, comment AS text
FROM profile_visits JOIN poi_ids USING (profile)
WHERE comment IS NOT NULL
UNION ALL
SELECT DISTINCT poi_id, NULL, NULL, unnest(tips) FROM listed_profiles
ORDER BY ALL;

-- Several lists may describe one venue, and their counts overlap.
CREATE TABLE listed_counts AS
SELECT
    poi_id,
    coalesce(max(greatest(tip_count, len(tips))), 0) AS tip_count,
    coalesce(max(coalesce(visitor_count, rating_count)), 0) AS visitor_count,
    coalesce(max(greatest(visit_count, coalesce(listed.visitor_count, rating_count))), 0) AS visit_count
FROM listed_profiles AS listed
GROUP BY poi_id
ORDER BY poi_id;

CREATE TABLE uncounted_pois AS
WITH listed AS (SELECT poi_id, bool_and(is_closed) AS is_closed, count(wikidata) > 0 AS has_wikidata,
    min(venue_id) AS venue_id, mode(area ORDER BY area) AS area FROM listed_profiles GROUP BY poi_id)
SELECT
    poi_id, name, category, address, lat, lon, chain, kind,
    coalesce(is_closed, false) OR regexp_matches(name, '(?i)\((now |permanently )?closed\)$') AS is_closed,
    locality, is_listed, venue_id, category_group(category, name, kind) AS category_group,
    prominence(category, name, kind, record_count, has_wikidata) AS prominence, area
FROM profiles JOIN poi_ids USING (profile) LEFT JOIN listed USING (poi_id);

CREATE TABLE poi_aliases AS
SELECT
    alias, alias_key, poi_id, source,
    coalesce(named.mentions, phrase_counts.mentions, 0) AS mention_count,
    coalesce(named.authors, phrase_counts.authors, 0) AS author_count
FROM name_aliases AS named LEFT JOIN phrase_counts USING (profile, alias_key) JOIN poi_ids USING (profile)
UNION ALL
SELECT alias, alias_key, poi_id, 'comment', mentions, authors FROM nicknames JOIN poi_ids USING (profile)
ORDER BY alias_key, poi_id, source;

CREATE TABLE localities AS
WITH everywhere AS (
    SELECT name, visits, lat, lon FROM towns WHERE NOT is_neighbourhood
    UNION ALL
    SELECT regexp_replace(name, ', [A-Z]{2}$', ''), visits, lat, lon FROM classified WHERE kind = 'locality'
    UNION ALL
    SELECT regexp_extract(locality, ', ([^,]+)$', 1) AS name, sum(visits), median(lat), median(lon)
    FROM records
    WHERE locality LIKE '%, %'
    GROUP BY ALL
    HAVING sum(authors) >= 10 * getvariable('min_authors')
),
keyed AS (SELECT *, name_key(name) AS name_key FROM everywhere)
SELECT
    commonest(name, visits) AS name, name_key, sum(visits)::BIGINT AS checkin_count,
    unnest(arg_min({lat: lat, lon: lon}, (-visits, lat, lon)))
FROM keyed
WHERE name_key <> '' AND name_key NOT IN (SELECT name_key(name) FROM profiles WHERE kind = 'area')
GROUP BY name_key
ORDER BY name_key;

DROP TABLE records;
DROP TABLE members;
DROP TABLE classified;
DROP TABLE listings;
DROP TABLE name_aliases;
