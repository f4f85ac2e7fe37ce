"""EMD-imf1-LSTM and DE-LSTM: what they read, how they are trained, and how a fine-tune takes over."""
