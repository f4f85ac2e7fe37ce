"""What the papers compare their networks with, and their own protocols. Only the study uses these."""
