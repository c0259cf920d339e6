"""What this machine's CPU can do."""

from pathlib import Path


def cpu_has_bfloat16() -> bool:
    """Without these instructions, bfloat16 is emulated and slower than float32."""
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and bool({"avx512_bf16", "amx_bf16"} & set(cpuinfo.read_text().split()))
