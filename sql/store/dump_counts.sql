-- Rows that a dump already has in the store were put there by an attempt that crashed, and count as its own.
WITH earlier AS (
    SELECT dump_id, count(*) AS stored FROM judged('stored') WHERE is_kept GROUP BY dump_id
),

incoming AS (
    SELECT dump_id, count(first_arrivals.position) AS stored, count(*) FILTER (NOT is_kept) AS deleted
    FROM judged('staged')
    LEFT JOIN first_arrivals USING (position)
    GROUP BY dump_id
)

SELECT dump_id, incoming.stored + coalesce(earlier.stored, 0), incoming.deleted
FROM incoming
LEFT JOIN earlier USING (dump_id)
