"""Reading a person's present turn from their past ones."""
