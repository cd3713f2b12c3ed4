"""The machine of made-up receipts. Benchmarks use it too, so it needs no Django."""

from workers.contract import Machine

MACHINE = Machine(system="Linux x86_64", cpu="Test CPU", cpu_threads=2, memory_gib=8)
