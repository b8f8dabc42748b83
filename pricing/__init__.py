"""Token buckets and rates in, cost lines out. Knows no provider payload and no HTTP."""
