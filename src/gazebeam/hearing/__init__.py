"""The hearing stage: prescription, compression and a limiter. Research software, not a medical device."""
