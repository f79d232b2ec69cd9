"""The stored tables: their files, their views, and what may change them."""
