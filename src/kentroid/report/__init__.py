"""What people look at: the report, its pictures, and the step player."""
