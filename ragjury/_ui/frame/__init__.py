"""What surrounds every page: the server, sign-in, the sidebar and error handling."""
