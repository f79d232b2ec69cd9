-- Venues that suddenly drew far more people than usual in the last 7 days.
SET VARIABLE first_day = latest_day() - 6;
FROM venue_spikes(getvariable('first_day'), NULL)
LIMIT 20
