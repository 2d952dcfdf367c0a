"""What `status` and `ls` show."""
