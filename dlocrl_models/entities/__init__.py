"""Typed entities by entity linking (Yamada, Takeda and Takefuji, 2015)."""
