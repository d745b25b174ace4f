"""From a table's columns to the rows that are clustered."""
