-- phrases, name_aliases -> phrase_counts (how often a profile's comments use each of its aliases)
-- and nicknames (what people call it there, and seldom write elsewhere).
CREATE TABLE phrase_counts AS
SELECT profile, alias_key, count(*) AS mentions, count(DISTINCT author) AS authors
FROM phrases SEMI JOIN name_aliases USING (profile, alias_key)
GROUP BY ALL;

-- Initials that nobody writes at the place, and that people do write elsewhere, mean something else.
DELETE FROM name_aliases
WHERE source = 'acronym' AND (profile, alias_key) NOT IN (SELECT (profile, alias_key) FROM phrase_counts)
    AND alias_key IN (
    SELECT alias_key
    FROM phrases SEMI JOIN (FROM name_aliases WHERE source = 'acronym') USING (alias_key)
    GROUP BY alias_key
    HAVING count(DISTINCT author) >= 5
) AND profile NOT IN (SELECT profile FROM profiles WHERE kind = 'area');

CREATE TABLE phrase_usage AS
WITH candidates AS (
    SELECT alias_key
    FROM phrases
    WHERE may_be_name
    GROUP BY alias_key
    HAVING min(author) <> max(author) AND length(alias_key) > 1 AND NOT regexp_full_match(alias_key, 'the|\d+')
)
SELECT
    alias_key, profile, count(*) AS mentions, count(DISTINCT author) AS authors, max(phrases.phrase) AS phrase,
    avg((phrases.phrase[1] IN ('#', '@'))::INT) >= 0.7 AS is_tag, avg(follows_at::INT) AS at_share,
    avg(may_be_name::INT) AS name_share,
    max(day) - min(day) AS days,
    count(DISTINCT author) / sum(count(DISTINCT author)) OVER (PARTITION BY alias_key) AS share
FROM phrases SEMI JOIN candidates USING (alias_key)
GROUP BY alias_key, profile;

CREATE TABLE nicknames AS
WITH judged AS (
    SELECT
        usage.*,
        -- Sharing a word is not enough: "lets go yankees" is no name of Yankee Stadium.
        -- And a long name holds the letters of many words by chance.
        is_abbreviation(alias_key, words) AND (at_share >= 0.15 OR length(words) < 25)
            OR left(alias_key, 4) = left(match_key, 4) AND (is_tag OR NOT contains(phrase, ' '))
            OR list_bool_or([length(word) > 3 AND contains(alias_key, word) FOR word IN string_split(words, ' ')])
                AND (at_share >= 0.15 OR ends_with_place_word(phrase) OR starts_with(phrase, '@')) AS is_like_name
    FROM (FROM phrase_usage WHERE authors >= least(2, getvariable('min_authors')) AND share >= 0.15) AS usage
    JOIN profiles USING (profile)
),
at_the_place AS (
    SELECT profile, alias_key, phrase, mentions, authors
    FROM judged
    WHERE CASE
        -- The full name of another place, which is next door or where people are going.
        WHEN contains(phrase, ' ') AND phrase NOT LIKE 'the %' AND NOT is_like_name
            AND alias_key IN (SELECT alias_key FROM name_aliases WHERE source = 'name') THEN false
        WHEN is_like_name AND name_share >= 0.3 THEN share >= 0.3 OR authors >= 5
        -- What shares nothing with the name needs more authors, and must outlast one concert or conference.
        WHEN authors < getvariable('min_authors') OR days < 2 THEN false
        WHEN is_tag THEN share >= 0.7 AND at_share >= 0.15 AND NOT regexp_matches(alias_key, '\d')
        ELSE at_share >= 0.3 AND share >= 0.4 OR name_share >= 0.3 AND share >= 0.2 AND ends_with_place_word(phrase)
    END
),
local_words AS (
    -- "FiDi" and "K-town" are written all over their neighbourhood, and hardly at its own profile.
    SELECT
        alias_key, max(phrase) AS phrase, median(lat) AS lat, median(lon) AS lon
    FROM phrase_usage JOIN profiles USING (profile)
    WHERE length(alias_key) <= 10
    GROUP BY alias_key
    HAVING count(*) >= 3 AND avg(name_share) >= 0.3 AND 111200 * greatest(mad(lat), mad(lon)) < 1300
),
shortened_areas AS MATERIALIZED (
    SELECT arg_min(profile, (-authors, profile)) AS profile, alias_key, min(phrase) AS phrase
    FROM (SELECT *, unnest(cells_around(lat, lon, 1500)) AS cell FROM local_words) AS local
    JOIN (FROM profiles WHERE kind = 'area') AS areas ON local.cell = cell(areas.lat, areas.lon, 1500)
    WHERE is_abbreviation(alias_key, words) AND distance_m(local.lat, local.lon, areas.lat, areas.lon) <= 1500
    GROUP BY alias_key
),
around_the_place AS (
    SELECT areas.profile, alias_key, areas.phrase, count(*) AS mentions, count(DISTINCT author) AS authors
    FROM shortened_areas AS areas JOIN phrases USING (alias_key)
    GROUP BY ALL
    HAVING authors >= least(2, getvariable('min_authors'))
),
found AS (FROM at_the_place UNION ALL FROM around_the_place),
-- "The Met" is also "Met".
both_ways AS (
    SELECT profile, unnest([phrase, CASE WHEN phrase LIKE 'the %' THEN phrase[5:] END]) AS alias, mentions,
        authors FROM found
)
SELECT profile, min(alias) AS alias, alias_key, max(mentions) AS mentions, max(authors) AS authors
FROM (SELECT *, name_key(alias) AS alias_key FROM both_ways WHERE alias IS NOT NULL)
ANTI JOIN name_aliases USING (profile, alias_key)
WHERE alias_key <> ''
GROUP BY profile, alias_key;

DROP TABLE phrases;
