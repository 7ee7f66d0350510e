"""Work over many providers. Not part of the public Python surface."""
