"""Turning users' files into records. Nothing here touches the store."""
