-- What the readers fill. Titles have spaces, not underscores.
CREATE TABLE pages (
    title VARCHAR, redirect_to VARCHAR, is_disambiguation BOOLEAN, summary VARCHAR, article UINTEGER, file VARCHAR
);
CREATE TABLE links (article UINTEGER, anchor VARCHAR, title VARCHAR);
CREATE TABLE views (title VARCHAR, views BIGINT);
CREATE TABLE view_periods (hours INTEGER);
CREATE TABLE types (title VARCHAR, types VARCHAR[]);
-- The rows of plain tables.
CREATE TABLE facts (
    title VARCHAR, name VARCHAR, redirect VARCHAR, types VARCHAR[], summary VARCHAR,
    inlink_count BIGINT, page_views DOUBLE,
    anchor_count BIGINT, link_probability DOUBLE, capitalisation_probability DOUBLE
);
-- Filled by the second pass over the articles.
CREATE TABLE phrases (name_key VARCHAR, link_probability DOUBLE, capitalisation_probability DOUBLE);
