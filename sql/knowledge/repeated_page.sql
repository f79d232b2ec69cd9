-- A page that was read twice, whose links would count twice.
SELECT title, min(file), max(file)
FROM pages
WHERE title = (SELECT min(title) FROM (SELECT title FROM pages GROUP BY title HAVING count(*) > 1))
GROUP BY title;
