SELECT left(reason, 200) AS reason, count(*) AS row_count
FROM rejects
WHERE line IS NOT NULL
GROUP BY ALL
ORDER BY row_count DESC, reason
LIMIT $max_rows
