"""Fine-tuning: make a candidate network, and promote it only on evidence."""
