"""This signal measures how far each input, output and label has drifted."""
