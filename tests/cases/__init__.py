"""Small environments with known answers, as users might write them."""
