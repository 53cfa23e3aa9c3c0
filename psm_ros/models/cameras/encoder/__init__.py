"""The default encoder, which finds things in a frame and says how sure it is of them."""
