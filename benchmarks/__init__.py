"""Timings against PyTorch peers. Run `python -m benchmarks` on an idle machine."""
