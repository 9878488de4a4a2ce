"""What a call and its result say: noise, failure and progress."""
