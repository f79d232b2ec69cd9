-- profile_visits -> phrases: what the comments at kept profiles say.
CREATE TABLE comment_words AS
SELECT
    profile, hash(author_id) AS author, (epoch(created_at) // 86400)::INT AS day,
    regexp_extract_all(
        replace(replace(replace(lower(comment), '''', ''), '’', ''), '&', ' and '), '[#@]?[\pL\pN_]+|[.,!()]'
    ) AS words
FROM profile_visits SEMI JOIN profiles USING (profile)
WHERE comment IS NOT NULL;

-- No name begins or ends with one of these. Punctuation and hashtags sort before '0', and handles end a run.
CREATE MACRO is_edge_word(word) AS word >= '0' AND word[1] <> '@' AND word NOT IN (
    'a', 'an', 'and', 'at', 'by', 'for', 'from', 'in', 'is', 'my', 'of', 'on', 'to', 'with', 'w',
    'i', 'im', 'we', 'this', 'that', 'it', 'its', 'today', 'tonight', 'again', 'http', 'https'
);

-- Runs of up to three words.
CREATE TABLE phrases AS
WITH tokens AS (
    SELECT
        profile, author, day, unnest(words) AS one, unnest(words[2:]) AS two, unnest(words[3:]) AS three,
        unnest([''] || words[:-2]) AS before, unnest((['', ''] || words)[:-3]) AS before_that
    FROM comment_words
),
runs AS (
    SELECT
        profile, author, day,
        before = 'at' OR before = 'the' AND before_that IN ('at', 'in') AS follows_at,
        starts_run AND before IN ('at', 'in', 'to', 'the') OR one[1] IN ('#', '@') AS may_be_name,
        unnest([
            CASE WHEN strlen(one) > 1 THEN one END,
            CASE WHEN starts_run AND is_edge_word(two) AND two <> 'the' THEN one || ' ' || two END,
            CASE WHEN starts_run AND two >= '0' AND is_edge_word(three) AND three <> 'the'
                THEN one || ' ' || two || ' ' || three END
        ]) AS phrase
    FROM (SELECT *, is_edge_word(one) AS starts_run FROM tokens)
)
SELECT *, replace(replace(ltrim(phrase, '#@'), ' ', ''), '_', '') AS alias_key FROM runs WHERE phrase IS NOT NULL;

DROP TABLE comment_words;
