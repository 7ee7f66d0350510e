"""The one plan that edits and ``apply`` make, and the one way to carry it out."""
