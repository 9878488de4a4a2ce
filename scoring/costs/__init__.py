"""What sessions spend, what they waste, and on which troubles."""
