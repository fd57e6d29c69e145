"""Reading jitdump files, HotSpot logs and perf maps."""
