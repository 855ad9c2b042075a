"""Writes a manuscript's methods, results, tables and figures from a leaderboard. Like it, they hold only aggregates."""
