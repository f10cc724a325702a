"""An analysis as tables, JSON, figures and pages. Nothing here estimates."""
