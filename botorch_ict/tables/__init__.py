"""A DataFrame or a file in, a DataFrame and a report out."""
