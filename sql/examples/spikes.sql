-- Venues that suddenly drew far more people than usual in the last 7 days.
FROM venue_spikes(latest_day() - 6, NULL)
LIMIT 20
