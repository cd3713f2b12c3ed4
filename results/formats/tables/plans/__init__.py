"""Proposes a plan for a file's tables, and reads them by one.

A receipt is replayed from its recorded plan. So what `layout`, `reading`, `rows`,
`figure_cells`, `names`, `titles` and `two_row_headers` give is fixed by the format's
version, and the proposer is free to improve.
"""
