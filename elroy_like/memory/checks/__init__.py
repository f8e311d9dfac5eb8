"""The checks that text passes before it is stored as a memory, or is taken for a repeat of one."""
