"""Checks read a stage's files and its actions' records, and return outcomes. Each defines the records that it reads."""
