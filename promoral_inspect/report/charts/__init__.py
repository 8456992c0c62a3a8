"""The charts of the report. Each lists its shapes as data, and Vega draws them."""
