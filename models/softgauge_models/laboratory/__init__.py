"""What laboratory results can tell: an estimate of the target from its inputs, and a check on its meter."""
