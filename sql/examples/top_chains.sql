-- The chains that most people named in the last 30 days, whether or not the branch is known.
SET VARIABLE first_day = latest_day() - 29;
FROM top_chains(getvariable('first_day'), NULL)
LIMIT 20
