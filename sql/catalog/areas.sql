-- A neighbourhood that no list describes shows in the names around it: "Tampines Mall", "Tampines Library".
-- A mall's name does too, but its shops all stand in one spot.
UPDATE profiles SET kind = 'area', category = 'Neighborhood', chain = NULL
WHERE profile IN (
    WITH candidates AS (
        SELECT profile, name_key(name) AS alias_key, lat, lon
        FROM profiles
        WHERE kind = 'venue' AND category IS NULL AND NOT ends_with_place_word(words) AND words NOT LIKE 'the %'
    ),
    namesakes AS (
        SELECT alias_key, lat, lon, unnest(cells_around(lat, lon, 2000)) AS cell
        FROM (FROM name_aliases WHERE source = 'partial' AND alias_key IN (SELECT alias_key FROM candidates))
        JOIN profiles USING (profile)
    ),
    everywhere AS (SELECT alias_key, count(*) / 4 AS total FROM namesakes GROUP BY ALL)
    SELECT profile
    FROM candidates AS place
    JOIN namesakes ON namesakes.alias_key = place.alias_key AND cell = cell(place.lat, place.lon, 2000)
    JOIN everywhere ON everywhere.alias_key = place.alias_key
    WHERE distance_m(place.lat, place.lon, namesakes.lat, namesakes.lon) <= 2000
    GROUP BY profile
    HAVING count(*) >= greatest(8, 0.6 * max(total)) AND median(distance_m(place.lat, place.lon, namesakes.lat, namesakes.lon)) >= 300
);
