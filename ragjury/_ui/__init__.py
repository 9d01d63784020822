"""The dashboard's widgets. The scripts in `pages/` put them together."""
