"""Problems: their files, expressions, sampling and observations."""
