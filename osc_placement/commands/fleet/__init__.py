"""The commands that work on many providers: questions, edits, snapshots and the audit."""
