-- Decides which titles are entities, and where every other title leads.
-- Wikipedia ignores the case of a title's first letter and of no other: "Red Meat" is not "Red meat".
CREATE MACRO upper_first(title) AS upper(title[1]) || title[2:];
-- So a title all in lower case comes from a table that has lost its capitals.
CREATE MACRO is_caseless(title) AS title = lower(title);

CREATE TABLE cased_pages AS
SELECT title AS page, title, 0 AS inlink_count, redirect_to IS NULL AND NOT is_disambiguation AS is_preferred
FROM pages
UNION ALL
SELECT upper_first(spelling), spelling, inlink_count, is_preferred
FROM (
    SELECT title AS spelling, inlink_count, true AS is_preferred FROM facts WHERE NOT is_caseless(title)
    UNION ALL
    SELECT redirect, NULL, false FROM facts WHERE NOT is_caseless(redirect)
)
ANTI JOIN pages ON lower(pages.title) = lower(spelling);

CREATE TABLE recased AS
SELECT spelling, page, title
FROM (SELECT title AS spelling FROM facts UNION ALL SELECT redirect FROM facts WHERE redirect IS NOT NULL)
JOIN cased_pages ON lower(page) = lower(spelling)
QUALIFY row_number() OVER (
    PARTITION BY spelling
    ORDER BY page = upper_first(spelling) DESC, is_preferred DESC, inlink_count DESC, page DESC, title DESC
) = 1;

CREATE VIEW page_facts AS
SELECT facts.*, coalesce(own.page, facts.title) AS page, coalesce(source.page, redirect) AS redirect_page
FROM facts
LEFT JOIN recased AS own ON own.spelling = facts.title
LEFT JOIN recased AS source ON source.spelling = redirect
WHERE facts.title IS NOT NULL;

CREATE TABLE redirects AS
SELECT title AS page, redirect_to AS target, title AS name, true AS is_exact
FROM pages
WHERE redirect_to IS NOT NULL
UNION ALL
SELECT redirect_page, page, redirect, NOT is_caseless(redirect) FROM page_facts WHERE redirect_page <> page;

-- Without capitals, the article "Apple" and the redirect "APPLE" are one title. It stays an entity if a table
-- lists it and there is a sign of the article: a spelling with capitals, or a redirect that leads to it.
CREATE TABLE homonyms AS
SELECT page
FROM redirects
SEMI JOIN (SELECT page FROM page_facts WHERE redirect IS NULL) USING (page)
WHERE NOT is_exact AND (NOT is_caseless(page) OR page IN (SELECT target FROM redirects));

CREATE TABLE entities AS
SELECT (row_number() OVER (ORDER BY page) - 1)::INTEGER AS entity_id, page, true AS has_page
FROM (
    SELECT title AS page FROM pages WHERE redirect_to IS NULL AND NOT is_disambiguation
    UNION
    SELECT page
    FROM page_facts
    ANTI JOIN pages ON pages.title = page
    ANTI JOIN (SELECT page FROM redirects ANTI JOIN homonyms USING (page)) USING (page)
);

-- Followed backwards from the entities, so a loop of redirects, or a chain that ends nowhere, is never reached.
CREATE TABLE hops AS
SELECT page, target
FROM redirects
ANTI JOIN entities USING (page)
QUALIFY row_number() OVER (PARTITION BY page ORDER BY is_exact DESC, target) = 1;

CREATE TABLE redirected AS
WITH RECURSIVE chain AS (
    SELECT hops.page, entity_id FROM hops JOIN entities ON entities.page = target
    UNION ALL
    SELECT hops.page, entity_id FROM hops JOIN chain ON chain.page = target
)
FROM chain;

CREATE VIEW destinations AS
SELECT page, entity_id, false AS is_redirect FROM entities WHERE has_page
UNION ALL
SELECT page, entity_id, true FROM redirected;

-- The rows of a dump, with the entity that each one's title leads to.
CREATE MACRO with_entities(dump) AS TABLE
SELECT dumped.*, coalesce(exact.entity_id, caseless.entity_id) AS entity_id,
    coalesce(exact.is_redirect, caseless.is_redirect) AS is_redirect
FROM query_table(dump) AS dumped
LEFT JOIN destinations AS exact ON exact.page = upper_first(dumped.title)
LEFT JOIN (FROM destinations WHERE is_caseless(page)) AS caseless ON caseless.page = lower(dumped.title)
WHERE coalesce(exact.entity_id, caseless.entity_id) IS NOT NULL;

-- A name with no title joins the page that it spells, or else becomes an entity.
CREATE TABLE loose_names AS SELECT DISTINCT name FROM facts WHERE title IS NULL;

CREATE TABLE name_entities AS
SELECT name, entity_id
FROM loose_names
JOIN destinations ON lower(page) = lower(name)
QUALIFY row_number() OVER (PARTITION BY name ORDER BY page = upper_first(name) DESC, is_redirect, entity_id) = 1;

INSERT INTO entities
SELECT (SELECT count(*) FROM entities) + row_number() OVER (ORDER BY page) - 1, page, false
FROM (SELECT DISTINCT lower(name) AS page FROM loose_names ANTI JOIN name_entities USING (name));

INSERT INTO name_entities
SELECT name, entity_id FROM loose_names JOIN (FROM entities WHERE NOT has_page) ON page = lower(name);

CREATE TABLE entity_facts AS
SELECT entity_id, page, name, types, summary, inlink_count, page_views,
    anchor_count, link_probability, capitalisation_probability
FROM page_facts
JOIN destinations USING (page)
WHERE (name, types, summary, inlink_count, page_views) IS DISTINCT FROM (NULL, NULL, NULL, NULL, NULL)
UNION ALL BY NAME
SELECT * EXCLUDE (title, redirect), lower(name) AS page
FROM facts
JOIN name_entities USING (name)
WHERE title IS NULL;

-- Of several spellings, one with some capitals is better than one with none or all.
CREATE MACRO case_rank(spelling) AS
    CASE WHEN is_caseless(spelling) THEN 2 WHEN spelling = upper(spelling) THEN 1 ELSE 0 END;

CREATE TABLE titles AS
SELECT entity_id, has_page, coalesce(title, page) AS title
FROM entities
LEFT JOIN (
    SELECT entity_id, title
    FROM (
        SELECT entity_id, title FROM entities JOIN recased USING (page) WHERE title <> page
        UNION ALL
        SELECT entity_id, name
        FROM entity_facts
        JOIN entities USING (entity_id)
        WHERE lower(name) = entities.page AND NOT is_caseless(name)
    )
    QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY case_rank(title), title DESC) = 1
) USING (entity_id);
