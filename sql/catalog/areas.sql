-- records -> area_names. A neighbourhood that no list describes shows in the names around it: "Tampines Mall",
-- "Library at Tampines". So does a mall, but its shops stand in one spot; and a chain, but all over the city.
CREATE TABLE area_names AS
WITH names AS (
    SELECT DISTINCT ON (match_key) string_split(words, ' ') AS parts, lat, lon
    FROM records
    WHERE lat IS NOT NULL AND contains(words, ' ')
    ORDER BY match_key, record
),
ends AS (
    SELECT array_to_string(part, ' ') AS words, lat, lon
    FROM (SELECT *, unnest([parts[:1], parts[:2], parts[:3], parts[-1:], parts[-2:], parts[-3:]]) AS part FROM names)
    WHERE len(part) < len(parts)
),
namesakes AS MATERIALIZED (
    FROM ends SEMI JOIN (
        SELECT words FROM records GROUP BY words
        HAVING bool_and(category_class IS DISTINCT FROM 'business' AND NOT regexp_matches(readable, '[''’\d+]'))
    ) USING (words)
),
centres AS (SELECT words, median(lat) AS lat, median(lon) AS lon FROM namesakes GROUP BY words HAVING count(*) >= 8)
SELECT words, centres.lat, centres.lon
FROM centres JOIN namesakes USING (words)
WHERE NOT ends_with_place_word(words) AND NOT regexp_matches(words, '^the | (point|city)$') AND length(words) > 3
GROUP BY ALL
HAVING median(distance_m(centres.lat, centres.lon, namesakes.lat, namesakes.lon)) BETWEEN 300 AND 1500;
