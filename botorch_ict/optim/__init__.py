"""The budgeted ask/tell loop."""
