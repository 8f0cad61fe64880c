"""The layers, by topic. `typedtensor.nn` exports them."""
