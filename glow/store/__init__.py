"""What a workspace keeps: the shared library and the private evidence."""
