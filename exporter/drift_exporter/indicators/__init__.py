"""An indicator is declared once, and gets its bounds, objective and comparisons from the code here."""
