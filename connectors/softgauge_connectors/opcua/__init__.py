"""OPC UA in both directions: the source, our own server and write-back."""
