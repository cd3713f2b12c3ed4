"""What runs in the harnesses' environment. It imports nothing else of Benchsite."""
