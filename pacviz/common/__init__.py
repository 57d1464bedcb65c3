"""What every other folder uses: errors, files, numbers as text, and the base of settings and records."""
