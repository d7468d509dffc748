"""Files that survive a crash: atomic writes, journals, locks and bounded logs."""
