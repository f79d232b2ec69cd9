SELECT is_kept, is_scrubbed FROM judged('posts') ORDER BY "row"
