"""Whether the instruments are telling the truth, beyond what each one's own checks can see."""
