"""Running the stages: as threads of the server, or as supervised processes on Kafka."""
