"""The stage graph: what is trained and stored, and the certificates computed from it."""
