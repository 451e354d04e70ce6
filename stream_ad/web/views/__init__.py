"""Works out what the console shows. The API serves each view, and the pages render it."""
