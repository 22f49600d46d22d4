"""The records that checks return, and their JSON form."""
