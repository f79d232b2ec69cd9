"""Tokens, name keys and hashtag splitting."""
