"""Networks, losses, training and measuring. The only importer of torch."""
