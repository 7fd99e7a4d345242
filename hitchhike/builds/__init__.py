"""Sources, kernel and application builds, and the cache that keeps them."""
