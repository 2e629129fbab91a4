"""The studies of the two papers, on the product's simulator, receiver, renderer and trainer."""
