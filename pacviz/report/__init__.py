"""A `Certificate` in; figures, sentences, tables and exports out."""
