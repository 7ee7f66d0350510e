"""Turns results into tables, drawings and command lines to paste."""
