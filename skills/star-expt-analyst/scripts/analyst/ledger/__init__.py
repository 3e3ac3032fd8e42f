"""The results ledger, compiled from the reports of many runs."""
