"""The numerics: arrays in, arrays out. Nothing here owns a clock, a file or a socket."""
