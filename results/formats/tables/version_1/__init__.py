"""Replays the wide tables that were stored with no plan. Nothing here may change."""
