"""Errors, validated options, drawing primitives and file helpers that every layer may use."""
