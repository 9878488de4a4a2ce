"""The transcripts that coding agents write, a file for each agent."""
