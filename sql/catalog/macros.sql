-- Geometry for the other scripts. Flat-earth distance is exact enough within a few kilometres.
CREATE MACRO distance_m(lat_a, lon_a, lat_b, lon_b) AS
    111200 * sqrt((lat_a - lat_b) ** 2 + ((lon_a - lon_b) * cos(radians(lat_a))) ** 2);

-- Neighbours are found by joining on grid cells, never by comparing all pairs. Cells are twice the search
-- radius, so the four nearest hold every neighbour. Each row of cells has its own width in degrees.
CREATE MACRO grid_y(lat, radius_m) AS lat * 111200 / (2 * radius_m);
CREATE MACRO grid_x(y, lon, radius_m) AS lon * 111200 * cos(radians(y * 2 * radius_m / 111200)) / (2 * radius_m);
CREATE MACRO cell_at(y, x) AS y::BIGINT * 16777216 + x::BIGINT;
CREATE MACRO cell(lat, lon, radius_m) AS
    cell_at(floor(grid_y(lat, radius_m)), floor(grid_x(floor(grid_y(lat, radius_m)), lon, radius_m)));
CREATE MACRO cells_in_row(y, lon, radius_m) AS [
    cell_at(y, floor(grid_x(y, lon, radius_m) - 0.5)), cell_at(y, floor(grid_x(y, lon, radius_m) + 0.5))
];
CREATE MACRO cells_around(lat, lon, radius_m) AS
    cells_in_row(floor(grid_y(lat, radius_m) - 0.5), lon, radius_m)
    || cells_in_row(floor(grid_y(lat, radius_m) + 0.5), lon, radius_m);

-- A pattern for any of a comma-separated list of patterns, which may run over several lines.
CREATE MACRO any_of(choices) AS '(' || regexp_replace(choices, ',\s+', '|', 'g') || ')';

-- Made of the name's letters in order, from its first: "msg", "fidi", "wburg".
CREATE MACRO is_abbreviation(short_key, words) AS
    length(short_key) BETWEEN 2 AND 10
        AND regexp_replace(words, '^the ', '') LIKE array_to_string(string_split(short_key, ''), '%') || '%';

-- Check-ins with no author could all be one person's, and that a person already counted.
CREATE MACRO count_authors(author_id) AS greatest(count(DISTINCT author_id), 1);

-- The first value in an order that has no ties, so that a build does not depend on threads or file order.
CREATE MACRO commonest(value, weight) AS arg_min(value, (-weight, value));
