-- uncounted_pois, poi_visits, listed_counts, poi_aliases -> pois and poi_inventory. Runs again after a deletion.
CREATE TABLE pois AS
WITH seen AS (
    SELECT poi_id, count_if(has_comment) AS tips, count_authors(author_id) AS authors, count(*) AS visits
    FROM poi_visits
    GROUP BY poi_id
)
SELECT
    uncounted_pois.*,
    (coalesce(tips, 0) + coalesce(tip_count, 0))::BIGINT AS tip_count,
    coalesce(authors, 0) + coalesce(visitor_count, 0) AS visitor_count,
    coalesce(visits, 0) + coalesce(visit_count, 0) AS visit_count
FROM uncounted_pois LEFT JOIN seen USING (poi_id) LEFT JOIN listed_counts USING (poi_id)
ORDER BY poi_id;

CREATE TABLE poi_inventory AS
SELECT
    arg_min(alias, (source <> 'name', source = 'partial', -mention_count, alias)) AS name,
    alias_key AS name_key,
    bool_and(source = 'partial') AS is_partial,
    bool_and(source IN ('partial', 'comment', 'acronym')) AND NOT is_partial AS is_informal,
    count(DISTINCT poi_id) AS poi_count,
    sum(mention_count)::BIGINT AS mention_count,
    sum(author_count)::BIGINT AS author_count
FROM poi_aliases
GROUP BY alias_key
ORDER BY alias_key;
