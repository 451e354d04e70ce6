"""Speed and memory at fleet size, on simulated stores. Run it with: python -m benchmarks.speed"""
