-- The phrases most often left without a venue in the last 30 days: candidates for the overrides file.
SET VARIABLE first_day = latest_day() - 29;
SELECT lower(mention) AS phrase, link_status, count(DISTINCT author_key) AS author_count
FROM original_mentions(getvariable('first_day'), NULL)
WHERE link_status <> 'linked' AND chain IS NULL
GROUP BY ALL
ORDER BY author_count DESC, phrase, link_status
LIMIT 20
