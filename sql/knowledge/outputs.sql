-- The published tables. A figure in a plain table overrides the one counted from the dumps.
CREATE VIEW kb_names AS
SELECT names.*,
    coalesce(given.link_probability, counted.link_probability) AS link_probability,
    coalesce(given.capitalisation_probability, counted.capitalisation_probability) AS capitalisation_probability
FROM names
LEFT JOIN (
    SELECT name_key(name) AS name_key, max(link_probability) AS link_probability,
        max(capitalisation_probability) AS capitalisation_probability
    FROM entity_facts
    WHERE coalesce(link_probability, capitalisation_probability) IS NOT NULL
    GROUP BY 1
) AS given USING (name_key)
LEFT JOIN phrases AS counted USING (name_key)
ORDER BY name_key, entity_id;

CREATE TABLE articles AS
SELECT entity_id, article, summary FROM pages JOIN entities ON page = title WHERE has_page;
DROP TABLE pages;

CREATE TABLE counted_inlinks AS
SELECT entity_id, count(*) AS inlink_count
FROM (SELECT DISTINCT entity_id, article FROM entity_links ANTI JOIN articles USING (entity_id, article))
GROUP BY entity_id;
DROP TABLE entity_links;

CREATE VIEW view_totals AS SELECT title, sum(views) AS views FROM views GROUP BY title;
CREATE TABLE counted_views AS
SELECT entity_id, sum(views) / (SELECT sum(hours) / 24 FROM view_periods) AS page_views
FROM with_entities(view_totals)
GROUP BY entity_id;

CREATE TABLE given_figures AS
SELECT entity_id, sum(inlink_count)::BIGINT AS inlink_count, sum(page_views) AS page_views
FROM (
    SELECT entity_id, max(inlink_count) AS inlink_count, max(page_views) AS page_views
    FROM entity_facts
    WHERE coalesce(inlink_count, page_views) IS NOT NULL
    GROUP BY entity_id, page
)
GROUP BY entity_id;

-- A redirect's types are those of its own subject, such as a song that leads to its album.
CREATE TABLE entity_types AS
SELECT DISTINCT entity_id, trim(type) AS type
FROM (
    SELECT entity_id, unnest(types) AS type FROM with_entities(types) WHERE NOT is_redirect
    UNION ALL
    SELECT entity_id, unnest(types) FROM entity_facts
)
WHERE trim(type) <> '';

-- Made a range of ids at a time, because DuckDB cannot spill the lists that it is gathering.
CREATE MACRO kb_entities(first_id, last_id) AS TABLE
SELECT entity_id, title,
    coalesce(given.inlink_count, counted_inlinks.inlink_count, if(article IS NULL, NULL, 0)) AS inlink_count,
    coalesce(given.page_views, counted_views.page_views, (SELECT 0 FROM view_periods LIMIT 1)) AS page_views,
    coalesce(types, []) AS types,
    coalesce(gathered.summary, articles.summary) AS summary
FROM titles
LEFT JOIN articles USING (entity_id)
LEFT JOIN counted_inlinks USING (entity_id)
LEFT JOIN counted_views USING (entity_id)
LEFT JOIN given_figures AS given USING (entity_id)
LEFT JOIN (
    SELECT entity_id, list_sort(list(type)) AS types
    FROM entity_types
    WHERE entity_id BETWEEN first_id AND last_id
    GROUP BY entity_id
) USING (entity_id)
LEFT JOIN (
    SELECT entity_id, max(summary) AS summary
    FROM entity_facts
    WHERE entity_id BETWEEN first_id AND last_id AND summary IS NOT NULL
    GROUP BY entity_id
) AS gathered USING (entity_id)
WHERE entity_id BETWEEN first_id AND last_id
ORDER BY entity_id;
