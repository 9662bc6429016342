"""Where tasks run, on threads or on a cluster, and with what resources."""
