"""Each benchmark runs the product beside a tuned peer on the same generated input, and checks the answers."""
