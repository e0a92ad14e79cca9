"""Benchmarks. Each measures the shipped code, and compares only within one run."""
