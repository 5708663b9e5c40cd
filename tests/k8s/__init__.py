"""The modules k8s and k8s_info."""
