"""What is stored, in the shapes that the API answers with."""
