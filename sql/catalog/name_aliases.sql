-- spellings, spelling_aliases -> name_aliases: the aliases that come from names, handles and venue lists.
CREATE TABLE name_aliases AS
WITH named_visits AS MATERIALIZED (
    SELECT profile, record, author_id, sightings.handle
    FROM profile_visits JOIN sightings USING (sighting) SEMI JOIN profiles USING (profile)
),
names AS (
    SELECT profile, name_key AS alias_key, count(*) AS mentions, count_authors(author_id) AS authors
    FROM named_visits JOIN records USING (record)
    GROUP BY ALL
),
handle_users AS (
    SELECT lower(handle) AS account, count(DISTINCT left(match_key, 4)) AS unlike_names
    FROM members
    WHERE handle IS NOT NULL
    GROUP BY ALL
),
handles AS (
    SELECT profile, lower(handle) AS account, min(handle) AS handle, count(*) AS mentions,
        count_authors(author_id) AS authors
    FROM named_visits
    WHERE handle IS NOT NULL
    GROUP BY profile, account
),
own_handles AS MATERIALIZED (
    -- An owner's handle follows many unlike names, and stands only for those that it resembles.
    SELECT handles.*
    FROM handles JOIN handle_users USING (account) JOIN profiles USING (profile)
    WHERE unlike_names <= 2 OR left(account, 4) = left(match_key, 4) OR is_abbreviation(account, words)
    UNION ALL
    -- Or for the one place that has most of its check-ins, if it has a word of that name.
    SELECT handles.*
    FROM handles JOIN handle_users USING (account) JOIN profiles USING (profile)
    QUALIFY unlike_names > 2 AND mentions >= 0.6 * sum(mentions) OVER (PARTITION BY account)
        AND list_bool_or([length(word) > 3 AND contains(account, word) FOR word IN string_split(words, ' ')])
),
written AS (
    SELECT profile, readable AS alias, name_key AS alias_key, 'name' AS source, mentions, authors
    FROM (SELECT DISTINCT profile, readable, name_key FROM spellings)
    LEFT JOIN (SELECT * RENAME (alias_key AS name_key) FROM names) USING (profile, name_key)
    UNION ALL
    SELECT profile, '@' || handle, replace(account, '_', ''), 'handle', mentions, authors FROM own_handles
    UNION ALL
    SELECT profile, handle[4:], replace(account[4:], '_', ''), 'partial', NULL,
        NULL FROM own_handles WHERE account LIKE 'the____%'
    UNION ALL
    SELECT profile, alias, name_key(alias), 'list', NULL, NULL
    FROM (SELECT record, unnest(aliases) AS alias FROM listings)
    JOIN members USING (record) SEMI JOIN profiles USING (profile)
    UNION ALL
    SELECT profile, alias, alias_key, source, NULL, NULL
    FROM spellings JOIN spelling_aliases USING (name)
)
SELECT profile, alias_key, source, min(alias) AS alias, max(mentions) AS mentions, max(authors) AS authors
FROM written
WHERE alias_key <> ''
GROUP BY profile, alias_key, source
-- What one spelling gives in full is not also a guess from another.
QUALIFY source IN ('name', 'handle', 'list') OR 1 = row_number() OVER (
    PARTITION BY profile, alias_key
    ORDER BY list_position(['name', 'handle', 'list', 'code', 'variant', 'acronym', 'partial'], source)
);

DROP TABLE spellings;
DROP TABLE spelling_aliases;
