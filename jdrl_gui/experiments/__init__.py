"""Results that are remade by a command."""
