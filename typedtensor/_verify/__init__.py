"""`verify`: a few small runs of a model, which find the bugs that raise nothing and have the right shape."""
