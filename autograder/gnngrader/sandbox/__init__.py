"""Running cells under limits, in a fork or a kernel, confined where the system allows."""
