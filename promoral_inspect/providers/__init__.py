"""What all calls to a model share, whichever provider answers them."""
