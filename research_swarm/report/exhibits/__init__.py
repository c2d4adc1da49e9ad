"""Exhibits: the tables and plots that the engine draws from all seeds, for `{{table ...}}` and `{{plot ...}}`."""
