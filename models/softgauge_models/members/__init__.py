"""The forecasters that an ensemble blends, and the protocol that they follow."""
