-- Share $2 of $1 of the keys: as many as one pass over the articles can count.
SELECT DISTINCT name_key FROM names WHERE hash(name_key) % $1 = $2;
