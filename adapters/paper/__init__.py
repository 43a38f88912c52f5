"""A venue with no money in it, which fills orders on the prices of a real market."""
