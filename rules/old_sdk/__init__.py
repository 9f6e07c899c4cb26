"""Code for the 0.x SDK. One install serves the whole project, so all of it moves together or not at all."""
