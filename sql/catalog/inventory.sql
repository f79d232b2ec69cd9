-- The POI inventory: each name once, whichever profiles bear it.
SELECT
    arg_min(alias, (source <> 'name', source = 'partial', -mention_count, alias)) AS name,
    alias_key AS name_key,
    bool_and(source = 'partial') AS is_partial,
    bool_and(source IN ('partial', 'comment', 'acronym')) AND NOT is_partial AS is_informal,
    count(DISTINCT poi_id) AS poi_count,
    sum(mention_count) AS mention_count,
    sum(author_count) AS author_count
FROM poi_aliases
GROUP BY alias_key
ORDER BY alias_key;
