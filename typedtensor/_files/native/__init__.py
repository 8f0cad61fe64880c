"""Our own format: a safetensors file, whose metadata holds checksums and all that is not a tensor."""
