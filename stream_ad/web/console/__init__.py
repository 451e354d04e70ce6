"""The pages. They render the API's views, and their scripts act through the API."""
