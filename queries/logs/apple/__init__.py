"""Apple's crash reports. Their images follow their frames, so each is read whole, not by the table of formats."""
