"""Where results are kept, and who computes them: run files, the cache, the ledger, jobs and sweeps."""
