-- records, record_sites, site_places -> same_profile: the pairs of places that are one venue under two names.
-- Sharing a point is not enough, since geocoders give one point to every tenant of an address.
CREATE TABLE same_profile AS
WITH placed AS MATERIALIZED (
    SELECT *, hash(round(lat, 5), round(lon, 5)) AS point
    FROM records JOIN record_sites USING (record) JOIN site_places USING (site)
),
points AS (
    -- A point with many places is a mall's, or a geocoder's fallback, and says nothing about sameness.
    SELECT point, place
    FROM placed
    WHERE is_exact
    GROUP BY point, place
    QUALIFY count(*) OVER (PARTITION BY point) BETWEEN 2 AND 4
),
visited AS MATERIALIZED (
    SELECT DISTINCT place, left(stem, 5) AS start, lat, lon FROM placed WHERE is_exact AND visits > 1
),
neighbours AS MATERIALIZED (
    SELECT here.place AS one, there.place AS other, true AS is_same_point
    FROM points AS here JOIN points AS there USING (point)
    WHERE one <> other
    UNION
    SELECT here.place, there.place, false
    FROM (SELECT *, unnest(cells_around(lat, lon, 30)) AS cell FROM visited) AS here
    JOIN visited AS there ON here.start = there.start AND here.cell = cell(there.lat, there.lon, 30)
    WHERE here.place <> there.place AND distance_m(here.lat, here.lon, there.lat, there.lon) <= 30
),
places AS MATERIALIZED (
    SELECT
        place, commonest(stem, weight) AS stem, commonest(words, weight) AS words,
        commonest(match_key, weight) AS match_key, commonest(brand_key, weight) AS brand_key, max(authors) AS authors,
        min(first_at) AS first_at, max(last_at) AS last_at, bool_or(is_listed) AS is_listed,
        bool_or(is_home_name OR category_class = 'home') IS true AS is_home,
        bool_and(has_handle) AS is_handle_only,
        list(DISTINCT lower(handle)) AS handles, list(DISTINCT lower(name[2:])) FILTER (has_handle) AS handle_names,
        round(sum(weight), 6) AS weight
    FROM placed
    WHERE place IN (SELECT one FROM neighbours)
    GROUP BY place
),
pairs AS (
    SELECT
        a, b, is_same_point,
        starts_with(a.stem, b.stem) OR starts_with(b.stem, a.stem) AS is_extension,
        (a.first_at < b.last_at AND b.first_at < a.last_at) IS true AS is_concurrent,
        regexp_replace(a.stem, '\D', '', 'g') = regexp_replace(b.stem, '\D', '', 'g') AS has_same_numbers
    FROM neighbours
    JOIN places AS a ON a.place = one
    JOIN places AS b ON b.place = other
    WHERE (a.weight, a.place) < (b.weight, b.place) AND NOT (a.is_home OR b.is_home OR a.is_listed AND b.is_listed)
)
SELECT a.place AS one, arg_max(b.place, (b.weight, b.place)) AS other
FROM pairs
WHERE CASE
    -- "Blink" gave way to "Blink Murray Hill". With one visitor each, that could be chance.
    WHEN NOT is_same_point THEN is_extension AND a.stem <> b.stem AND NOT is_concurrent
        AND least(a.authors, b.authors) >= 3
    WHEN list_has_any(a.handles, b.handle_names) OR list_has_any(a.handle_names, b.handles) THEN true
    -- A handle that abbreviates or extends the name beside it.
    WHEN (a.is_handle_only OR b.is_handle_only) AND (
        left(a.stem, 5) = left(b.stem, 5) OR is_abbreviation(a.stem, b.words) OR is_abbreviation(b.stem, a.words)
    ) THEN true
    -- "Apple Store" and "Apple Store, Fifth Avenue".
    WHEN is_extension AND a.stem <> b.stem AND (a.brand_key = b.match_key OR b.brand_key = a.match_key) THEN true
    WHEN is_concurrent THEN false
    WHEN is_extension AND a.stem <> b.stem THEN true
    WHEN has_same_numbers AND (
        ends_with(a.stem, b.stem) OR ends_with(b.stem, a.stem) OR jaro_winkler_similarity(a.stem, b.stem) >= 0.88
    ) THEN true
    -- One name was in steady use until the other took over.
    ELSE least(a.authors, b.authors) >= 3 AND least(a.last_at - a.first_at, b.last_at - b.first_at) >= INTERVAL 7 DAY
        AND greatest(a.first_at, b.first_at) - least(a.last_at, b.last_at) <= INTERVAL 60 DAY
END
GROUP BY a.place;
