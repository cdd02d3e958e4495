"""Substitutes, variants, the widget's settings, and what rules cost."""
