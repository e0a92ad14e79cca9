"""The files that users give: text, tables, prices and forecasts."""
