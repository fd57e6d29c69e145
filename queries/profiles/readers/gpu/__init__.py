"""Reading the profiles of rocprofv3 and Nsight Compute."""
