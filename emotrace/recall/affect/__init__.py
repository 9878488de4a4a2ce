"""The affective layers in recall: their measures, filters, strategies and views."""
