"""Preprocessing rules and their application."""
