-- Every name of every entity, from titles, redirects, anchor texts and tables.
CREATE TABLE entity_links AS SELECT article, anchor, entity_id FROM with_entities(links);
DROP TABLE links;

CREATE TABLE spellings AS
SELECT *, name_key(name) AS name_key
FROM (
    SELECT entity_id, title AS name, 'title' AS source FROM titles WHERE has_page
    UNION ALL BY NAME
    SELECT entity_id, regexp_replace(title, ' \([^()]*\)$|, [^()]*$', '') AS name, 'qualified' AS source
    FROM titles
    WHERE has_page AND name <> title
    UNION ALL BY NAME
    SELECT entity_id, redirects.name, 'redirect' AS source
    FROM redirects
    JOIN destinations ON destinations.page = target
    UNION ALL BY NAME
    SELECT entity_id, anchor AS name, 'anchor' AS source, count(*) AS anchor_count FROM entity_links GROUP BY ALL
    UNION ALL BY NAME
    -- A table repeats a figure on each of a name's rows, so the rows are not added up.
    SELECT entity_id, name, 'table' AS source, max(anchor_count) AS anchor_count
    FROM entity_facts
    WHERE name IS NOT NULL
    GROUP BY entity_id, page, name
);

CREATE TABLE names AS
SELECT name, name_key, entity_id,
    bool_or(source IN ('title', 'qualified')) OVER pair AS is_title,
    is_title AND NOT bool_or(source = 'title') OVER pair AS is_qualified,
    bool_or(source = 'redirect') OVER pair AS is_redirect,
    bool_or(source = 'table') OVER pair AS is_listed,
    coalesce(
        sum(anchor_count) FILTER (source = 'table') OVER pair,
        sum(anchor_count) OVER pair,
        (SELECT 0 FROM pages LIMIT 1)
    )::BIGINT AS anchor_count
FROM spellings
-- No title is longer.
WHERE length(name_key) BETWEEN 1 AND 255
WINDOW pair AS (
    PARTITION BY name_key, entity_id
    ORDER BY source NOT IN ('title', 'qualified'), spellings.anchor_count DESC, case_rank(name), name DESC
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
)
QUALIFY row_number() OVER pair = 1;

DROP TABLE spellings;
