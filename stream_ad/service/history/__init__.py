"""History from files into the database: import, rebuild and dry run."""
