"""The driver and the stages that turn one object into batches of rows."""
