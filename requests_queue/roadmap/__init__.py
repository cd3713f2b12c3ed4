"""The roadmap: what the lab plans, how far each plan has come, and readers' votes."""
