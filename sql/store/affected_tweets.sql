SELECT
    filename,
    coalesce(list(position) FILTER (NOT is_kept), []) AS deleted,
    coalesce(list(position) FILTER (is_kept), []) AS scrubbed
FROM judged('stored')
WHERE NOT is_kept OR (is_scrubbed AND lat IS NOT NULL)
GROUP BY filename
ORDER BY filename
