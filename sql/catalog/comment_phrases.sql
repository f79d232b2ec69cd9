-- profile_visits, name_aliases -> phrase_counts (how often a profile's comments use each of its aliases)
-- and nicknames (what people write there and seldom elsewhere).
CREATE TABLE comment_words AS
SELECT
    profile, hash(author_id) AS author,
    regexp_extract_all(
        replace(replace(replace(lower(comment), '''', ''), '’', ''), '&', ' and '), '[#@]?[\pL\pN_]+|[.,!()]'
    ) AS words
FROM profile_visits SEMI JOIN profiles USING (profile)
WHERE comment IS NOT NULL;

-- Runs of up to three words. Punctuation and hashtags sort before '0', and so end a run.
CREATE TABLE phrases AS
WITH tokens AS (
    SELECT
        profile, author, unnest(words) AS one, unnest(words[2:]) AS two, unnest(words[3:]) AS three,
        unnest([''] || words[:-2]) IN ('at', 'in', 'to', 'from', 'the') AS has_cue
    FROM comment_words
)
SELECT profile, author, has_cue, phrase, replace(replace(ltrim(phrase, '#@'), ' ', ''), '_', '') AS alias_key
FROM (
    SELECT profile, author, has_cue, unnest([
        CASE WHEN strlen(one) > 1 THEN one END,
        CASE WHEN one >= '0' AND two >= '0' THEN one || ' ' || two END,
        CASE WHEN one >= '0' AND two >= '0' AND three >= '0' THEN one || ' ' || two || ' ' || three END
    ]) AS phrase
    FROM tokens
)
WHERE phrase IS NOT NULL;

CREATE TABLE phrase_counts AS
SELECT profile, alias_key, count(*) AS mentions, count(DISTINCT author) AS authors
FROM phrases SEMI JOIN name_aliases USING (profile, alias_key)
GROUP BY ALL;

CREATE TABLE nicknames AS
WITH repeated AS (
    SELECT profile, alias_key FROM phrases GROUP BY ALL HAVING min(author) <> max(author)
),
usage AS MATERIALIZED (
    SELECT
        alias_key, profile, count(*) AS mentions, count(DISTINCT author) AS authors, min(phrase) AS first_phrase,
        max(phrase) AS phrase, avg(has_cue::INT) AS cue_share
    FROM phrases
    WHERE alias_key IN (SELECT alias_key FROM repeated)
    GROUP BY alias_key, profile
),
shares AS (
    SELECT *, authors / sum(authors) OVER (PARTITION BY alias_key) AS share
    FROM usage
    QUALIFY authors >= least(2, getvariable('min_authors')) AND share >= 0.2 AND length(alias_key) > 1
),
judged AS (
    SELECT
        shares.*,
        regexp_matches(first_phrase, '^[#@]') AS is_tag,
        -- It has a word of the name, begins as the name does, or is made of its letters in order.
        list_bool_or([length(word) > 3 AND contains(alias_key, word) FOR word IN string_split(words, ' ')])
            OR left(alias_key, 4) = left(match_key, 4)
            OR length(alias_key) <= 8 AND replace(words, ' ', '') LIKE array_to_string(string_split(alias_key, ''), '%') || '%'
            AS is_like_name
    FROM shares JOIN profiles USING (profile)
    WHERE NOT regexp_matches(phrase, '^(a|an|and|at|by|for|from|in|is|my|of|on|to|with|i|im|we|this|it|its) | (a|an|and|at|by|for|from|in|is|my|of|on|the|to|with|i|im|we|this|it|its)$|^[0-9 ]+$|\bhttps?\b|. @')
)
SELECT profile, phrase AS alias, mentions, authors
FROM judged ANTI JOIN name_aliases USING (profile, alias_key)
WHERE CASE
    WHEN is_like_name AND (is_tag OR cue_share >= 0.3) THEN share >= 0.3 OR authors >= 5
    WHEN authors < getvariable('min_authors') THEN false
    WHEN is_tag THEN share >= 0.6
    ELSE cue_share >= 0.5 AND share >= 0.5
END;
