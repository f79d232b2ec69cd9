-- What the current version knows about ids, copied because that version may be pruned during the build.
INSERT INTO earlier_records BY NAME FROM old_poi_records;
INSERT INTO earlier_redirects BY NAME FROM old_poi_redirects;
INSERT INTO earlier_pois SELECT poi_id, name, lat, lon FROM old_pois;
