"""When a session is stuck or should be escalated, and calibrating that to a fleet."""
