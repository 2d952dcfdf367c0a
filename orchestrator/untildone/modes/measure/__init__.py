"""The modes that measure: optimize and research."""
