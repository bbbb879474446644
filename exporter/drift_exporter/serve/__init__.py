"""These modules run the monitors, and answer scrapes and page views."""
