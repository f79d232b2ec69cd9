-- profiles, and the earlier_* tables -> poi_ids, poi_redirects and poi_records.
-- A profile keeps the id that its records had before; a new one is named after its first record, so the
-- same inputs give the same ids anywhere.
CREATE TABLE member_keys AS
SELECT profile, weight, first_at, md5_number_lower(key) AS record_key
FROM (
    SELECT profile, weight, first_at, unnest([
        concat_ws(' ', name_key, round(lat, 5), round(lon, 5), CASE WHEN lat IS NULL
            THEN concat(address, locality, venue_id) END),
        -- A short id may be a row number that the next list gives to another venue, so the name or the point
        -- must agree too.
        CASE WHEN length(venue_id) >= 16 THEN 'id:' || venue_id ELSE 'name:' || venue_id || ' ' || match_key END,
        CASE WHEN length(venue_id) < 16 THEN 'point:' || venue_id || ' ' || round(lat, 4) || ' ' || round(lon, 4) END
    ]) AS key
    FROM members SEMI JOIN profiles USING (profile)
)
WHERE key IS NOT NULL;

CREATE TABLE claims AS
WITH by_record AS (
    SELECT profile, poi_id, round(sum(earlier.weight), 6) AS strength
    FROM (SELECT DISTINCT profile, record_key FROM member_keys) JOIN earlier_records AS earlier USING (record_key)
    GROUP BY ALL
),
by_place AS (
    -- The old records have left the inbox, and the same name is close by.
    SELECT profile, poi_id, -distance_m(old.lat, old.lon, members.lat, members.lon) AS strength
    FROM (SELECT *, unnest(cells_around(lat, lon,
        150)) AS cell FROM earlier_pois ANTI JOIN by_record USING (poi_id)) AS old
    JOIN (FROM members SEMI JOIN profiles USING (profile) ANTI JOIN by_record USING (profile)) AS members
        ON old.cell = cell(members.lat, members.lon, 150) AND lower(old.name) = lower(members.readable)
    WHERE strength >= -150
)
SELECT poi_id, arg_min(profile, (-strength, profile)) AS profile, max(strength) AS strength
FROM (FROM by_record UNION ALL FROM by_place)
GROUP BY poi_id;

CREATE TABLE poi_ids AS
WITH kept AS (
    SELECT profile, commonest(poi_id, strength) AS poi_id FROM claims GROUP BY profile
),
fresh AS (
    SELECT profile, arg_min(record_key, (first_at, record_key)) AS first_key,
        'p' || left(md5(first_key::VARCHAR), 15) AS poi_id
    FROM member_keys ANTI JOIN kept USING (profile)
    GROUP BY profile
),
taken AS (SELECT poi_id FROM earlier_records UNION SELECT former_poi_id FROM earlier_redirects)
FROM kept
UNION ALL
-- When a profile splits, its first record may be in the part that lost the id.
SELECT profile, CASE WHEN poi_id IN (FROM taken) OR count(*) OVER (PARTITION BY poi_id) > 1
    THEN 'p' || left(md5(concat(poi_id, profile, (SELECT count(*) FROM taken))), 15) ELSE poi_id END
FROM fresh;

-- An id whose profile merged into another leads there, through any number of merges.
CREATE TABLE poi_redirects AS
WITH merged AS (
    SELECT claims.poi_id AS former_poi_id, poi_ids.poi_id
    FROM claims JOIN poi_ids USING (profile)
    WHERE claims.poi_id <> poi_ids.poi_id
)
FROM merged
UNION ALL
SELECT earlier.former_poi_id, coalesce(merged.poi_id, earlier.poi_id)
FROM earlier_redirects AS earlier LEFT JOIN merged ON merged.former_poi_id = earlier.poi_id
ORDER BY ALL;

-- Records of profiles that are absent now are remembered too, in case they come back.
CREATE TABLE poi_records AS
WITH present AS (
    SELECT record_key, min(poi_id) AS poi_id, round(sum(weight), 6) AS weight
    FROM member_keys JOIN poi_ids USING (profile)
    GROUP BY record_key
)
FROM present
UNION ALL
SELECT record_key, coalesce(poi_redirects.poi_id, earlier.poi_id), weight
FROM (FROM earlier_records ANTI JOIN present USING (record_key)) AS earlier
LEFT JOIN poi_redirects ON former_poi_id = earlier.poi_id
ORDER BY ALL;

DROP TABLE member_keys;
