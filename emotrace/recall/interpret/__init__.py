"""Reading a present turn against a subject's history."""
