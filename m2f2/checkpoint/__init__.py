"""Model directories: reading, writing, migration, hub download and export."""
