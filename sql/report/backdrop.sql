-- With no map tiles, the catalogue's own points draw the city: at most one to a cell of a fine grid.
SELECT round(avg(lat), 5) AS lat, round(avg(lon), 5) AS lon
FROM pois
WHERE lat BETWEEN $south AND $north AND lon BETWEEN $west AND $east
GROUP BY floor((lat - $south) / ($north - $south) * 900), floor((lon - $west) / ($east - $west) * 900)
ORDER BY hash(min(poi_id))
LIMIT $max_rows
